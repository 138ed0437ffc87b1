// Package conformance holds only tests. They capture the resources that the catalog's
// examples register, and hold them, and the sandbox's rules, against Google's own
// Terraform provider and API descriptions. docs/catalog.md says what that proves.
package conformance
