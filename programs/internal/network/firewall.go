package network

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi-gcp/sdk/v9/go/gcp/compute"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"stackyard/config/typed"
	"stackyard/programs"
	"stackyard/programs/internal/cloud"
)

const internalRule = "allow-internal"

type rule struct {
	Name       cloud.Name   `json:"name" required:"true" doc:"The rule's name, which is put after the network's."`
	Direction  string       `json:"direction" default:"ingress" enum:"ingress,egress" doc:"Whether it is about connections coming in or going out."`
	Action     string       `json:"action" default:"allow" enum:"allow,deny" doc:"What happens to them."`
	Protocol   string       `json:"protocol" default:"tcp" enum:"tcp,udp,icmp,esp,ah,sctp,all" doc:"Their protocol."`
	Ports      []Ports      `json:"ports" maxitems:"100" doc:"Ports or ranges of tcp or udp, such as 443 or 8000-8099. Unset means all."`
	Ranges     []cloud.CIDR `json:"ranges" doc:"The other end: where ingress comes from, or where egress goes."`
	SourceTags []cloud.Name `json:"source_tags" maxitems:"30" doc:"For ingress: also match machines in the network that have one of these tags."`
	TargetTags []cloud.Name `json:"target_tags" maxitems:"70" doc:"Apply only to machines with one of these tags. Unset means all."`
	Priority   int          `json:"priority" default:"1000" min:"0" max:"65535" doc:"Of the rules that match, the lowest number wins."`
	Log        bool         `json:"log" doc:"Log the connections that it matches."`
}

// Ports is one port, or a range such as "8000-8099".
type Ports string

// Normalize implements programs.Normalizer.
func (Ports) Normalize(text string) (string, error) {
	from, to, isRange := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	if !isRange {
		to = from
	}
	low, lowErr := strconv.ParseUint(from, 10, 16)
	high, highErr := strconv.ParseUint(to, 10, 16)
	switch {
	case lowErr != nil || highErr != nil || low > high:
		return "", fmt.Errorf("%s is not a port up to 65535, or a range of them; write it like 443 or 8000-8099", typed.Quote(text))
	case low == high:
		return strconv.FormatUint(low, 10), nil
	}
	return fmt.Sprintf("%d-%d", low, high), nil
}

func (in *inputs) checkFirewall(report *programs.Report) {
	cloud.Distinct(report, "firewall", "name", in.Firewall, func(r rule) cloud.Name { return r.Name })
	for i, r := range in.Firewall {
		switch at := cloud.Item("firewall", i); {
		case !report.Valid(at):
		case r.Name == internalRule && in.AllowInternal:
			report.Errorf(at+".name", "allow_internal makes a rule of this name; choose another")
		case len(r.Ports) > 0 && r.Protocol != "tcp" && r.Protocol != "udp":
			report.Errorf(at+".ports", "only tcp and udp have ports; remove them or change protocol")
		case r.Direction == "egress" && len(r.SourceTags) > 0:
			report.Errorf(at+".source_tags", "an egress rule picks its machines with target_tags; use those")
		case len(r.Ranges) == 0 && len(r.SourceTags) == 0:
			report.Errorf(at+".ranges", "say where the other end is: give ranges (0.0.0.0/0 for anywhere) or, for ingress, source_tags")
		}
	}
}

func (in *inputs) addFirewall(ctx *pulumi.Context, network *compute.Network) error {
	rules := slices.Clone(in.Firewall)
	if in.AllowInternal {
		internal := rule{Name: internalRule, Direction: "ingress", Action: "allow", Protocol: "all", Priority: 65534}
		for _, s := range in.Subnets {
			internal.Ranges = append(internal.Ranges, s.CIDR)
			for _, r := range s.Secondary {
				internal.Ranges = append(internal.Ranges, r.CIDR)
			}
		}
		rules = append(rules, internal)
	}
	for _, r := range rules {
		args := &compute.FirewallArgs{
			Name: in.partName(r.Name), Network: network.ID(), Direction: cloud.Enum("", r.Direction), Priority: pulumi.Int(r.Priority),
			SourceTags: cloud.Texts(cloud.Set(r.SourceTags)), TargetTags: cloud.Texts(cloud.Set(r.TargetTags)),
		}
		if ranges := cloud.Texts(cloud.Set(r.Ranges)); r.Direction == "ingress" {
			args.SourceRanges = ranges
		} else {
			args.DestinationRanges = ranges
		}
		if traffic := (compute.FirewallAllowArgs{Protocol: pulumi.String(r.Protocol), Ports: cloud.Texts(r.Ports)}); r.Action == "allow" {
			args.Allows = compute.FirewallAllowArray{traffic}
		} else {
			args.Denies = compute.FirewallDenyArray{compute.FirewallDenyArgs(traffic)}
		}
		if r.Log {
			args.LogConfig = compute.FirewallLogConfigArgs{Metadata: pulumi.String("INCLUDE_ALL_METADATA")}
		}
		if _, err := compute.NewFirewall(ctx, "firewall/"+string(r.Name), args); err != nil {
			return err
		}
	}
	return nil
}
