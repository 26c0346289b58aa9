package guard

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	makeAssignment = regexp.MustCompile(`^\s*(?:(export|override)\s+)*(?:define\s+([\w.-]+)|([\w.-]+)\s*[:+?!]*=)`)
	makeRule       = regexp.MustCompile(`^([^\t:=][^:=]*)::?(.*)$`)
	makeInclude    = regexp.MustCompile(`^[-s]?include\s+(.*)`)
	makeCondition  = regexp.MustCompile(`^\s*(ifn?eq|ifn?def|else|endif)\b`)
	makeReference  = regexp.MustCompile(`\$[({](?:call +)?([\w.-]+)`)
	// makeSetting matches the variables and targets that act on every recipe.
	makeSetting = regexp.MustCompile(`^(SHELL|\.SHELLFLAGS|MAKEFLAGS|PATH|GOFLAGS|PYTEST_ADDOPTS|NODE_OPTIONS|\.IGNORE|\.ONESHELL|\.DEFAULT_GOAL)$`)
	recipeStart = strings.NewReplacer("\t@", "\t", "\t-", "\t", "\t+", "\t", "$(MAKE)", "make", "${MAKE}", "make")
)

// statement is a rule with its recipe, or an assignment.
type statement struct {
	file string
	// names are the rule's targets, or the variable.
	names  []string
	isRule bool
	// needs are the rule's prerequisites.
	needs []string
	// text includes the conditions that it stands under.
	text, recipe string
}

// followMake records the rules and variables that a call of make reaches.
func (d *definition) followMake(dir string, args []string) {
	dir, args = splitFolder(dir, args)
	candidates := []string{"GNUmakefile", "makefile", "Makefile"}
	if i := slices.Index(args, "-f"); i >= 0 && i+1 < len(args) {
		candidates, args = []string{args[i+1]}, slices.Concat(args[:i], args[i+2:])
	}
	var statements []statement
	for _, name := range candidates {
		if statements == nil {
			statements = d.parseMakefile(dir, name, map[string]bool{})
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") })
	named := map[string][]statement{}
	for _, s := range statements {
		for _, name := range s.names {
			named[name] = append(named[name], s)
		}
		if len(wanted) == 0 && s.isRule && !strings.HasPrefix(s.names[0], ".") {
			wanted = []string{s.names[0]}
		}
	}
	for name := range named {
		if makeSetting.MatchString(name) {
			wanted = append(wanted, name)
		}
	}
	for len(wanted) > 0 {
		wanted = append(wanted[1:], d.followStatements(dir, wanted[0], named[wanted[0]])...)
	}
}

// followStatements records all that is said of one target or variable, and
// returns the names that it refers to.
func (d *definition) followStatements(dir, name string, statements []statement) (refers []string) {
	texts := map[part]string{}
	for _, s := range statements {
		texts[part{s.file, fmt.Sprintf("The make target or variable %q", name)}] += s.text + s.recipe
	}
	fresh := false
	for p, text := range texts {
		fresh = d.record(p, text) || fresh
	}
	if !fresh {
		return nil
	}
	for _, s := range statements {
		refers = append(refers, s.needs...)
		for _, m := range makeReference.FindAllStringSubmatch(s.text+s.recipe, -1) {
			refers = append(refers, m[1])
		}
		for line := range strings.Lines(s.recipe) {
			d.follow(dir, recipeStart.Replace(line), false)
		}
	}
	return refers
}

func (d *definition) parseMakefile(dir, name string, seen map[string]bool) (list []statement) {
	file := path.Join(dir, name)
	text, ok := d.read(file)
	if !ok || seen[file] {
		return nil
	}
	seen[file] = true
	if len(text) > maxMakefile {
		d.record(part{file, wholeScript}, text)
		return nil
	}
	var conditions []string
	defining := false
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		if defining || strings.HasPrefix(line, "\t") && len(list) > 0 {
			list[len(list)-1].recipe += strings.Join(conditions, "") + shellComment.ReplaceAllString(line, "")
			defining = defining && strings.TrimSpace(line) != "endef"
			continue
		}
		line = strings.TrimSpace(shellComment.ReplaceAllString(line, ""))
		s := statement{file: file, text: strings.Join(conditions, "") + line + "\n"}
		if m := makeCondition.FindStringSubmatch(line); m != nil {
			conditions = nest(conditions, m[1], line+"\n")
		} else if m := makeInclude.FindStringSubmatch(line); m != nil {
			for _, included := range strings.Fields(m[1]) {
				list = append(list, d.parseMakefile(dir, included, seen)...)
			}
		} else if m := makeAssignment.FindStringSubmatch(line); m != nil {
			s.names, defining = []string{m[2] + m[3]}, m[2] != ""
			list = append(list, s)
		} else if m := makeRule.FindStringSubmatch(line); m != nil {
			needs, recipe, _ := strings.Cut(m[2], ";")
			s.names, s.isRule, s.needs, s.recipe = strings.Fields(m[1]), true, strings.Fields(needs), recipe+"\n"
			list = append(list, s)
		}
	}
	return list
}

// nest returns the conditions that hold after a conditional directive.
func nest(conditions []string, directive, line string) []string {
	switch last := len(conditions) - 1; {
	case directive != "else" && directive != "endif":
		return append(conditions, line)
	case last < 0:
		return nil
	case directive == "else":
		return append(conditions[:last], conditions[last]+line)
	default:
		return conditions[:last]
	}
}
