package guard

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	folderFlag     = regexp.MustCompile(`^(--prefix|--cwd|--dir|--directory|-C)(?:=(.*))?$`)
	everyWorkspace = regexp.MustCompile(`^(-r|--recursive|-ws?|--workspaces?(=.*)?|--filter(=.*)?|-F|workspaces?|turbo|lerna|nx)$`)
	installScripts = []string{"install", "prepare"}
)

// splitFolder takes the flag that names a folder out of a tool's arguments.
func splitFolder(dir string, args []string) (folder string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch m := folderFlag.FindStringSubmatch(args[i]); {
		case m != nil && m[2] != "":
			dir = path.Join(dir, m[2])
		case m != nil && i+1 < len(args):
			i++
			dir = path.Join(dir, args[i])
		default:
			rest = append(rest, args[i])
		}
	}
	return dir, rest
}

// followPackage records the scripts of package.json that a command runs. Any
// of its arguments may name one.
func (d *definition) followPackage(dir, tool string, args []string) {
	dir, names := splitFolder(dir, args)
	folders := []string{dir}
	if everyWorkspace.MatchString(tool) || slices.ContainsFunc(names, everyWorkspace.MatchString) {
		folders = append(folders, d.packages...)
	}
	switch {
	case len(names) == 0, slices.Contains([]string{"ci", "i", "install"}, names[0]):
		names = installScripts
	case names[0] == "t":
		names = []string{"test"}
	}
	for _, folder := range folders {
		file := path.Join(folder, "package.json")
		text, _ := d.read(file)
		var manifest struct{ Scripts map[string]string }
		if json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &manifest) != nil {
			continue
		}
		for script, command := range manifest.Scripts {
			if runs(names, script) && d.record(part{file, fmt.Sprintf("The script %q", script)}, command) {
				d.follow(folder, command, false)
			}
		}
	}
}

// runs reports whether asking for some names, which may be patterns such as
// test:*, runs a script, itself or as a hook.
func runs(names []string, script string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		matched, _ := path.Match(name, script)
		return matched || script == "pre"+name || script == "post"+name
	})
}
