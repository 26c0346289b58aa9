package main

import (
	"fmt"
	"reflect"
	"strings"
)

const repoHeader = `# yaml-language-server: $schema=ralph.schema.json
#
# Every key that .github/ralph.yml may hold. As it stands, this file changes
# nothing. Remove the # before a key to set it. The value shown is its default,
# unless the line says that it is an example.
`

const serverHeader = `# yaml-language-server: $schema=server.schema.json
#
# The keys that only the server's file (--config) may hold. It may also hold any
# key of ralph.yml. As it stands, this file changes nothing. Remove the # before
# a key to set it. The value shown is its default, unless the line says that it
# is an example.
`

// samples stand in for defaults that are empty and would teach nothing.
var samples = map[string]string{
	"base":         "develop",
	"setup":        "[npm ci]",
	"gate":         "[npm run lint, npm test]",
	"protect":      "[migrations/**]",
	"commit.style": "conventional",
	"mounts":       "[/opt/sdk]",
	"allow":        `[downloads.example.com, "*.example.org"]`,
	"agents": `
  - {name: claude, kind: claude, model: sonnet, stronger: opus, key_env: ANTHROPIC_API_KEY}
  - {name: mine, kind: command, command: [my-agent, --flag]}`,
	"prices": `
  my-model-*: {input: 3, output: 15, cache_read: 0.3, cache_write: 3.75}`,
	"repositories": `
  acme/shop:
    env: {DATABASE_URL: "postgres://test@127.0.0.1:5432/test"}
    services: [{port: 5432, address: "test-db.example.com:5432"}]
    registries: [{kind: npm, url: "https://npm.example.com", scope: "@acme", token_env: NPM_TOKEN}]`,
}

func example(header string, keys []key) string {
	var text strings.Builder
	text.WriteString(header)
	for _, k := range keys {
		text.WriteString("\n")
		k.writeExample(&text, k.name, true)
	}
	return text.String()
}

func (k key) writeExample(text *strings.Builder, path string, explain bool) {
	indent := strings.Repeat("  ", strings.Count(path, "."))
	if explain {
		text.WriteString(wrap(indent+"#", k.name+" "+k.doc))
	}
	if k.isGroup() {
		fmt.Fprintf(text, "%s%s:\n", indent, k.name)
		for i, member := range k.members {
			repeats := i > 0 && member.isGroup() && member.value.Type() == k.members[0].value.Type()
			member.writeExample(text, path+"."+member.name, explain && !repeats)
		}
		return
	}
	value := k.defaultText()
	if sample, ok := samples[path]; ok {
		first, _, _ := strings.Cut(sample, "\n")
		value = strings.TrimSpace(first+" # an example") + strings.ReplaceAll(sample[len(first):], "\n", "\n#")
	} else if value == "" {
		value = map[reflect.Kind]string{reflect.String: `""`, reflect.Slice: "[]", reflect.Map: "{}"}[k.value.Kind()]
	}
	fmt.Fprintf(text, "%s#%s: %s\n", indent, k.name, value)
}

func wrap(prefix, sentence string) string {
	const width = 80
	var text strings.Builder
	line := prefix
	for word := range strings.FieldsSeq(sentence) {
		if len(line)+1+len(word) > width {
			text.WriteString(line + "\n")
			line = prefix
		}
		line += " " + word
	}
	return text.String() + line + "\n"
}
