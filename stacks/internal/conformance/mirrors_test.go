package conformance

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	pulumiresource "github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"stackyard/programs"
	"stackyard/programs/catalog"
	"stackyard/stacks/internal/property"
)

// A mirror is right if, in some example, giving the input its property's value changes nothing.
func TestMirrorsNameThePropertyThatAnInputSets(t *testing.T) {
	for _, program := range catalog.All() {
		seen := map[string]bool{}
		for _, example := range program.Info().Examples {
			made := deploy(t, program, "demo", example.Inputs)
			for input, mirror := range program.Info().Mirrors {
				name, text, _ := strings.Cut(mirror, ":")
				path, err := pulumiresource.ParsePropertyPath(text)
				if err != nil {
					t.Fatal(err)
				}
				for _, r := range made.resources {
					value := property.Path(path).In(r.inputs)
					if r.name != name || value == nil || example.Inputs[input] == nil || seen[input] {
						continue
					}
					if list, isList := value.([]any); isList {
						entries := object{}
						for _, entry := range list {
							if fields := entry.(object); fields["value"] != nil {
								entries[fields["name"].(string)] = fields["value"]
							}
						}
						value = entries
					}
					seen[input] = stored(t, program, example.Inputs, input, value) == stored(t, program, example.Inputs, input, example.Inputs[input])
				}
			}
		}
		for input := range program.Info().Mirrors {
			if !seen[input] {
				t.Errorf("%s: no example shows that %s sets %s", program.Info().Name, input, program.Info().Mirrors[input])
			}
		}
	}
}

func stored(t *testing.T, program *programs.Program, inputs object, name string, value any) string {
	t.Helper()
	inputs = maps.Clone(inputs)
	inputs[name] = value
	prepared, err := program.Prepare(programs.Env{Stack: "demo", Project: project, Region: region}, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(prepared.Inputs, prepared.Errors)
}
