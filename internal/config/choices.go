package config

// Choice is a type whose values can be listed.
type Choice interface {
	// Choices lists the values that a file may give.
	Choices() []string
}

// Choices implements [Choice].
func (Proof) Choices() []string { return names(ProofOff, ProofReport, ProofRequire) }

// Choices implements [Choice].
func (ReviewTime) Choices() []string { return names(ReviewAtEnd, ReviewEach) }

// Choices implements [Choice].
func (Pace) Choices() []string { return names(Wait, Continue) }

// Choices implements [Choice].
func (MergeMode) Choices() []string { return names(MergeNever, MergeApproved, MergeClean) }

// Choices implements [Choice].
func (MergeMethod) Choices() []string { return names(Squash, MergeCommit, Rebase) }

// Choices implements [Choice].
func (CommitStyle) Choices() []string { return names(Conventional, Feature, Story) }

// Choices implements [Choice].
func (SandboxKind) Choices() []string { return names(Bwrap, Podman, NoSandbox) }

// Choices implements [Choice].
func (AgentKind) Choices() []string {
	return names(Claude, Codex, Gemini, Copilot, OpenCode, Devin, Command)
}

// Choices implements [Choice].
func (Protocol) Choices() []string { return names(AnthropicAPI, ResponsesAPI, ChatAPI, GeminiAPI) }

// Choices implements [Choice].
func (RegistryKind) Choices() []string { return names(NPM, Go, Pip, Cargo) }

func names[T ~string](values ...T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}
