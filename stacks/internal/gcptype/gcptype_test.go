package gcptype

import "testing"

func TestImportID(t *testing.T) {
	type object = map[string]any
	for want, c := range map[string]struct {
		token      string
		properties object
	}{
		"p/db/app":          {"gcp:sql/user:User", object{"name": "app", "instance": "db"}},
		"p/db/%/app":        {"gcp:sql/user:User", object{"name": "app", "instance": "db", "host": "%"}},
		"p r principal://x": {"gcp:projects/iAMMember:IAMMember", object{"role": "r", "member": "principal://x"}},
		"p r m title":       {"gcp:projects/iAMMember:IAMMember", object{"role": "r", "member": "m", "condition": object{"title": "title"}}},
		"":                  {"gcp:secretmanager/secretVersion:SecretVersion", object{"secret": "s"}},
	} {
		if got := ImportID(c.token, "p", c.properties); got != want {
			t.Errorf("%s: got %q, want %q", c.token, got, want)
		}
	}
}
