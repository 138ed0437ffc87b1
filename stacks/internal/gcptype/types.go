package gcptype

const located = "projects/{project}/locations/{location}/"

var types = map[string]Type{
	"gcp:cloudrunv2/job:Job":    {ID: located + "jobs/{name}"},
	"gcp:storage/bucket:Bucket": {ID: "{name}", HoldsData: true},

	"gcp:secretmanager/secret:Secret":               {ID: "projects/{project}/secrets/{secretId}", HoldsData: true},
	"gcp:secretmanager/secretVersion:SecretVersion": {ID: "projects/{#number}/secrets/{secret|base}/versions/{#serial}"},

	"gcp:serviceaccount/account:Account": {ID: "projects/{project}/serviceAccounts/{accountId}@{project}.iam.gserviceaccount.com"},
	"gcp:projects/iAMMember:IAMMember":   {ID: "{project}/{role}/{member}", ImportID: "{project} {role} {member}"},
}
