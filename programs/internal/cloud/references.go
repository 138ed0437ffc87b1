package cloud

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"stackyard/config/typed"
)

// Project matches a project's id or number inside a pattern.
const Project = `[a-z0-9][-a-z0-9.:]*`

var (
	linkPrefix  = regexp.MustCompile(`^(https:)?//[^/]+/(\w+/){0,2}?projects/`)
	networkPath = regexp.MustCompile(`^(projects/` + Project + `/global/networks/)?[a-z][-a-z0-9]*$`)
	subnetPath  = regexp.MustCompile(`^(projects/` + Project + `/regions/[-a-z0-9]+/subnetworks/)?[a-z][-a-z0-9]*$`)
	clusterPath = regexp.MustCompile(`^projects/` + Project + `/locations/[-a-z0-9]+/clusters/[a-z][-a-z0-9]*$`)
	keyPath     = regexp.MustCompile(`^projects/` + Project + `/locations/[-a-z0-9]+/keyRings/[-\w]{1,63}/cryptoKeys/[-\w]{1,63}$`)
)

// TrimLink reduces a resource's URL or self link to its path, which starts with "projects/".
func TrimLink(text string) string { return linkPrefix.ReplaceAllString(text, "projects/") }

// Segment returns what follows a collection in a resource path, or "": the project for "projects".
func Segment[S ~string](path S, collection string) string {
	_, rest, _ := strings.Cut("/"+string(path), "/"+collection+"/")
	segment, _, _ := strings.Cut(rest, "/")
	return segment
}

// Network names a VPC network: by its short name in the stack's project, or by its path.
type Network string

// Normalize implements programs.Normalizer.
func (Network) Normalize(text string) (string, error) {
	return Conform(TrimLink(text), networkPath, "a network; give its name, or projects/PROJECT/global/networks/NAME")
}

// Path returns the full path, or "" when the input is not set.
func (n Network) Path(project string) string {
	return Qualify("projects/"+project+"/global/networks/", n)
}

// Subnet names a subnet: by its short name in the stack's project and region, or by its path.
type Subnet string

// Normalize implements programs.Normalizer.
func (Subnet) Normalize(text string) (string, error) {
	return Conform(TrimLink(text), subnetPath, "a subnet; give its name, or projects/PROJECT/regions/REGION/subnetworks/NAME")
}

// Path returns the full path, or "" when the input is not set.
func (s Subnet) Path(project string, region Region) string {
	return Qualify("projects/"+project+"/regions/"+string(region)+"/subnetworks/", s)
}

// Qualify puts a collection's path before a short name. It leaves a full path, and "", alone.
func Qualify[S ~string](collection string, name S) string {
	if name == "" || strings.Contains(string(name), "/") {
		return string(name)
	}
	return collection + string(name)
}

// Cluster is the path of a GKE cluster.
type Cluster string

// Normalize implements programs.Normalizer.
func (Cluster) Normalize(text string) (string, error) {
	text = strings.Replace(TrimLink(text), "/zones/", "/locations/", 1)
	return Conform(text, clusterPath, "a cluster's id; write projects/PROJECT/locations/LOCATION/clusters/NAME")
}

// Region returns the region of a regional or zonal cluster.
func (c Cluster) Region() Region {
	location := Segment(c, "locations")
	if zoneName.MatchString(location) {
		return Zone(location).Region()
	}
	return Region(location)
}

// Key is the path of a Cloud KMS key.
type Key string

// Normalize implements programs.Normalizer.
func (Key) Normalize(text string) (string, error) {
	return Conform(TrimLink(text), keyPath, "a key; write projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY")
}

// CIDR is an IPv4 range such as "10.0.0.0/20". A lone address is a range of one.
type CIDR string

// Normalize implements programs.Normalizer.
func (CIDR) Normalize(text string) (string, error) {
	full := text
	if !strings.Contains(text, "/") {
		full += "/32"
	}
	prefix, err := netip.ParsePrefix(full)
	if err != nil || !prefix.Addr().Is4() {
		return "", fmt.Errorf("%s is not an IPv4 range; write it like 10.0.0.0/20", typed.Quote(text))
	}
	if prefix != prefix.Masked() {
		return "", fmt.Errorf("%s does not start at the beginning of its range; write %s", prefix, prefix.Masked())
	}
	return prefix.String(), nil
}

// Prefix returns the range, which is not valid when the input is not set.
func (c CIDR) Prefix() netip.Prefix {
	prefix, _ := netip.ParsePrefix(string(c))
	return prefix
}
