// Reference writes what describes the settings, from package config's own
// comments, tags and defaults: two JSON Schemas, two examples, and the tables of
// docs/configuration.md. It runs in that package's folder, by go generate.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"regexp"

	"ralph/internal/config"
)

const page = "docs/configuration.md"

func main() {
	const root = "../.."
	files, err := generate(root)
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns each file's text, by its path from the module's root.
func generate(root string) (map[string]string, error) {
	comments, err := readComments(filepath.Join(root, "internal/config"))
	if err != nil {
		return nil, err
	}
	defaults := config.Defaults()
	defaults.Sandbox = config.DefaultSandbox("linux") // whatever system generates them
	repo, server := comments.keys(reflect.ValueOf(defaults.Repo)), comments.keys(reflect.ValueOf(defaults))
	host := server[len(repo):]
	variables, err := comments.variableTable()
	if err != nil {
		return nil, err
	}
	prose, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		return nil, err
	}

	files := map[string]string{
		page:                            string(prose),
		"docs/configuration/ralph.yml":  example(repoHeader, repo),
		"docs/configuration/server.yml": example(serverHeader, host),
	}
	for name, table := range map[string]string{"repository": tables(repo), "server": tables(host), "environment": variables} {
		section := regexp.MustCompile(`(?s)(<!-- generated: ` + name + ` -->\n).*?(<!-- end -->)`)
		at := section.FindStringSubmatchIndex(files[page])
		if at == nil {
			return nil, fmt.Errorf("%s has lost the marks around its %s table", page, name)
		}
		files[page] = files[page][:at[3]] + "\n" + table + "\n" + files[page][at[4]:]
	}
	if files["docs/configuration/ralph.schema.json"], err = schemaFile("Ralph: a repository's settings", repo); err != nil {
		return nil, err
	}
	files["docs/configuration/server.schema.json"], err = schemaFile("Ralph: the server's settings", server)
	return files, err
}
