package cloud

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"go.yaml.in/yaml/v3"

	"stackyard/programs"
)

// DeleteFirst is for a resource whose fixed id the provider does not know to be its name.
// Without it, a replacement would be created beside the old one and meet "already exists".
var DeleteFirst = pulumi.DeleteBeforeReplace(true)

// Text leaves an empty string out of a resource's arguments. The provider counts an
// argument that is present but empty as set, in its conflict rules and in its diffs.
func Text[S ~string](text S) pulumi.StringPtrInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}

// Texts leaves an empty list out.
func Texts[S ~string](texts []S) pulumi.StringArrayInput {
	if len(texts) == 0 {
		return nil
	}
	list := make(pulumi.StringArray, len(texts))
	for i, text := range texts {
		list[i] = pulumi.String(text)
	}
	return list
}

// Pairs leaves an empty map out.
func Pairs(pairs map[string]string) pulumi.StringMapInput {
	if len(pairs) == 0 {
		return nil
	}
	return pulumi.ToStringMap(pairs)
}

// Flag leaves false out.
func Flag(on bool) pulumi.BoolPtrInput {
	if !on {
		return nil
	}
	return pulumi.Bool(true)
}

// Number leaves zero out.
func Number(n int) pulumi.IntPtrInput {
	if n == 0 {
		return nil
	}
	return pulumi.Int(n)
}

// Seconds writes a duration as "3600s", and leaves out one that is not set.
func Seconds(d programs.Duration) pulumi.StringPtrInput {
	if d == "" {
		return nil
	}
	return pulumi.String(d.Seconds())
}

// Enum turns a choice such as "read-only" into Google's spelling, prefix + "READ_ONLY". It leaves "" out.
func Enum(prefix, choice string) pulumi.StringPtrInput {
	if choice == "" {
		return nil
	}
	return pulumi.String(prefix + Upper(choice))
}

// Upper turns "read-only" into "READ_ONLY".
func Upper(choice string) string { return strings.ToUpper(strings.ReplaceAll(choice, "-", "_")) }

// When returns text if the condition holds, and otherwise leaves the argument out.
func When(condition bool, text string) pulumi.StringPtrInput {
	if !condition {
		return nil
	}
	return pulumi.String(text)
}

// Protection is the deletion policy of a resource that has no deletionProtection argument.
func Protection(on bool) pulumi.String {
	if on {
		return "PREVENT"
	}
	return "DELETE"
}

// Keeping is the deletion policy that, when on, leaves a resource in the cloud as its stack lets go of it.
func Keeping(on bool) pulumi.String {
	if on {
		return "ABANDON"
	}
	return "DELETE"
}

// Example reads a worked example's inputs from YAML. It panics on a mistake in the source.
func Example(name, description, inputs string) programs.Example {
	example := programs.Example{Name: name, Description: description, Inputs: map[string]any{}}
	if err := yaml.Unmarshal([]byte(inputs), &example.Inputs); err != nil {
		panic(fmt.Sprintf("example %s: %v", name, err))
	}
	return example
}
