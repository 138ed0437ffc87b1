package conformance

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"stackyard/stacks/internal/property"
)

// pulumi-gcp is generated from the Terraform provider by fixed rules: camel case, plurals
// for lists, and an object for a list of at most one. This file runs them backwards.

type schemas map[string]struct {
	Version int
	Block   block
}

type block struct {
	Attributes map[string]struct{}
	Blocks     map[string]struct{ Block block } `json:"block_types"`
}

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	// irregular lists the beginnings of Terraform's type names that are not the Pulumi module and type.
	irregular = strings.NewReplacer(
		"artifactregistry_", "artifact_registry_", "cloudrunv2_", "cloud_run_v2_", "cloudscheduler_", "cloud_scheduler_",
		"gkebackup_", "gke_backup_", "gkehub_", "gke_hub_", "projects_", "project_", "secretmanager_", "secret_manager_",
		"serviceaccount_account", "service_account", "serviceaccount_", "service_account_", "servicenetworking_", "service_networking_",
	)
	// literal keeps Terraform from reading text as a template.
	literal = strings.NewReplacer("${", "$${", "%{", "%%{")
)

func snake(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(strings.ReplaceAll(name, "IAM", "Iam"), "${1}_$2"))
}

func terraformType(token string) string {
	module, _, _ := strings.Cut(strings.TrimPrefix(token, "gcp:"), "/")
	return "google_" + irregular.Replace(module+"_"+snake(token[strings.LastIndex(token, ":")+1:]))
}

// translation is a resource in Terraform's terms.
type translation struct {
	declaration
	// leaves maps the Pulumi path of each value, without list indexes, to its Terraform path.
	leaves map[string][]string
	// beta lists the paths that this edition of the provider does not have.
	beta []string
}

// translate reports false for a type that this edition of the provider does not have.
func (s schemas) translate(r resource) (translation, bool) {
	kind := terraformType(r.token)
	schema, known := s[kind]
	if !known {
		return translation{}, false
	}
	tr := translation{leaves: map[string][]string{}}
	tr.declaration = declaration{kind, tr.block(schema.Block, r.inputs, "", nil)}
	return tr, true
}

func (tr *translation) block(schema block, inputs object, prefix string, at []string) object {
	body := object{}
	for _, key := range slices.Sorted(maps.Keys(inputs)) {
		names := singulars(snake(key))
		i := slices.IndexFunc(names, func(name string) bool {
			_, isAttribute := schema.Attributes[name]
			_, isBlock := schema.Blocks[name]
			return isAttribute || isBlock
		})
		if i < 0 {
			tr.beta = append(tr.beta, prefix+key)
			continue
		}
		name, path := names[i], append(slices.Clone(at), names[i])
		nested, isBlock := schema.Blocks[name]
		if !isBlock {
			tr.leaves[prefix+key] = path
			body[name] = property.Rewrite(inputs[key], func(leaf any) any {
				if text, ok := leaf.(string); ok {
					return literal.Replace(text)
				}
				return leaf
			})
			continue
		}
		blocks := []object{}
		for _, item := range items(inputs[key]) {
			fields, _ := item.(object)
			blocks = append(blocks, tr.block(nested.Block, fields, prefix+key+".", path))
		}
		body[name] = blocks
	}
	return body
}
