package sandbox

var behaviours = map[string]Behaviour{
	"gcp:cloudrunv2/job:Job": {
		Replace: []string{"name", "location", "project", "tags"},
		Outputs: map[string]any{"project": "{project}", "uid": "{#uid}", "createTime": "{#now}"},
		Moving:  []string{"etag", "updateTime"}, Labels: "labels", Protected: true,
	},
	"gcp:storage/bucket:Bucket": {
		Replace: []string{"name", "location", "project"},
		Outputs: map[string]any{"project": "{project}", "url": "gs://{name}.invalid", "selfLink": "https://storage.sandbox.invalid/b/{name}"},
		Moving:  []string{"updated"}, Labels: "labels",
	},
	"gcp:secretmanager/secret:Secret": {
		Replace: []string{"secretId", "project", "replication"},
		Outputs: map[string]any{"project": "{project}", "name": "projects/{#number}/secrets/{secretId}"},
		Labels:  "labels",
	},
	"gcp:secretmanager/secretVersion:SecretVersion": {
		Replace: []string{"secret", "secretData"},
		Outputs: map[string]any{"name": "{#id}", "version": "{#serial}", "enabled": true},
		Secret:  []string{"secretData"}, CreateFirst: true, Owner: "{secret}",
	},
	"gcp:serviceaccount/account:Account": {
		Replace: []string{"accountId", "project"},
		Outputs: map[string]any{
			"project": "{project}", "name": "{#id}", "email": "{#id|base}", "member": "serviceAccount:{#id|base}",
		},
	},
	"gcp:projects/iAMMember:IAMMember": {InPlace: []string{}, Moving: []string{"etag"}, Shared: true},
}

// functions holds the results of the provider's lookups, as templates over their arguments.
var functions = map[string]map[string]any{
	"gcp:organizations/getProject:getProject": {"id": "projects/{project}", "projectId": "{project}", "number": "{#number}"},
}
