package catalog_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"stackyard/programs"
	"stackyard/programs/catalog"
)

var update = flag.Bool("update", false, "rewrite the reference pages in docs/programs")

const (
	pagesDir   = "../../docs/programs"
	regenerate = "go test ./programs/catalog -run TestReferencePages -update"
	pageHeader = "<!-- Generated from the catalog by: " + regenerate + " -->\n\n"
)

func TestReferencePages(t *testing.T) {
	pages := map[string]string{"README.md": indexPage()}
	for _, program := range catalog.All() {
		pages[program.Info().Name+".md"] = programPage(t, program)
	}
	for name, want := range pages {
		file := filepath.Join(pagesDir, name)
		if *update {
			if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("docs/programs/%s is stale or missing; run: %s", name, regenerate)
		}
	}
	files, err := os.ReadDir(pagesDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if pages[file.Name()] == "" {
			t.Errorf("docs/programs/%s describes no program; delete it", file.Name())
		}
	}
}

type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, format+"\n\n", args...) }

// table writes a section that holds one table, unless there are no rows.
func (p *page) table(heading string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	p.paragraph("## %s", heading)
	fmt.Fprintf(p, "| %s |\n%s|\n", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
	escape := strings.NewReplacer("|", `\|`, " *", ` \*`)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(p, "| %s ", escape.Replace(cell))
		}
		p.WriteString("|\n")
	}
	p.WriteString("\n")
}

func (p *page) text() string { return pageHeader + strings.TrimSpace(p.String()) + "\n" }

func code(words ...string) string { return "`" + strings.Join(words, "`, `") + "`" }

func indexPage() string {
	var p page
	p.paragraph("# Programs")
	p.paragraph("[The catalog](../catalog.md) says what these have in common, and how they were checked.")
	var families []string
	rows := map[string][][]string{}
	for _, program := range catalog.All() {
		info := program.Info()
		if rows[info.Family] == nil {
			families = append(families, info.Family)
		}
		rows[info.Family] = append(rows[info.Family], []string{fmt.Sprintf("[%s](%s.md)", code(info.Name), info.Name), info.Summary})
	}
	for _, family := range families {
		p.table(family, []string{"Program", "What it makes"}, rows[family])
	}
	return p.text()
}

func programPage(t *testing.T, program *programs.Program) string {
	info := program.Info()
	var p page
	p.paragraph("# %s", info.Title)
	p.paragraph("%s, version %d. %s", code(info.Name), info.Version, info.Summary)
	p.paragraph("- APIs to enable: %s\n- Roles of the deploying account: %s", code(info.APIs...), code(info.Roles...))
	if info.Notes != "" {
		p.paragraph("%s", info.Notes)
	}
	inputs := map[bool][][]string{}
	for _, in := range inputsOf(program.Schema(), "") {
		top, _, _ := strings.Cut(in.path, ".")
		advanced := program.Schema().Properties[top].Advanced
		inputs[advanced] = append(inputs[advanced], []string{code(in.path), typeOf(in.schema), defaultOf(in), in.schema.Description})
	}
	columns := []string{"Input", "Type", "Default", "Meaning"}
	p.table("Inputs", columns, inputs[false])
	p.table("Advanced inputs", columns, inputs[true])

	var outputs, advice [][]string
	for _, output := range info.Outputs {
		if output.Secret {
			output.Description += " It is secret."
		}
		outputs = append(outputs, []string{code(output.Name), output.Description})
	}
	p.table("Outputs", []string{"Output", "Meaning"}, outputs)
	for _, a := range info.Advice {
		advice = append(advice, []string{a.When, a.Do})
	}
	p.table("When Google refuses", []string{"Situation", "What to do"}, advice)

	p.paragraph("## Examples")
	for _, example := range info.Examples {
		p.paragraph("### %s\n\n%s\n\n```yaml\n%s```", example.Name, example.Description, exampleYAML(t, program.Schema(), example))
	}
	return p.text()
}

// exampleYAML lists an example's inputs in the order of the tables.
func exampleYAML(t *testing.T, schema *programs.Schema, example programs.Example) string {
	var text strings.Builder
	for _, name := range schema.Order {
		if value, set := example.Inputs[name]; set {
			encoder := yaml.NewEncoder(&text)
			encoder.SetIndent(2)
			if err := errors.Join(encoder.Encode(map[string]any{name: value}), encoder.Close()); err != nil {
				t.Fatal(err)
			}
		}
	}
	return text.String()
}

func typeOf(s *programs.Schema) string {
	number := func(bound *float64) string { return strconv.FormatFloat(*bound, 'f', -1, 64) }
	switch {
	case s.Type == "array":
		return "list, each " + typeOf(s.Items)
	case s.Type == "object" && s.Properties == nil:
		return "map, each " + typeOf(element(s))
	case s.Secret:
		return "secret"
	case s.Enum != nil:
		return code(s.Enum...)
	case s.Format == "time-span":
		return "duration"
	case s.Minimum != nil && s.Maximum != nil:
		return number(s.Minimum) + " to " + number(s.Maximum)
	case s.Minimum != nil:
		return number(s.Minimum) + " or more"
	}
	return s.Type
}

func defaultOf(in input) string {
	switch {
	case in.required:
		return "required"
	case in.schema.Default != nil:
		return code(fmt.Sprint(in.schema.Default))
	}
	return ""
}
