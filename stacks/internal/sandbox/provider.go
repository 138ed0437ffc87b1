package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"stackyard/config/typed"
	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/property"
	"stackyard/stacks/internal/store"
)

// Serve offers the project as a provider on a loopback port, for PULUMI_DEBUG_PROVIDERS, until stop is called.
func (p Project) Serve() (port int, stop func(), err error) {
	const maxMessage = 64 << 20
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, nil, err
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessage), grpc.WaitForHandlers(true))
	pulumirpc.RegisterResourceProviderServer(server, &provider{project: p})
	go func() { _ = server.Serve(listener) }() // a run sees a failure here as a provider that does not answer
	address, _ := listener.Addr().(*net.TCPAddr)
	return address.Port, server.Stop, nil
}

type provider struct {
	pulumirpc.UnimplementedResourceProviderServer
	project Project
}

func (*provider) Attach(context.Context, *pulumirpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

// Cancel is ignored, as the real provider ignores it.
func (*provider) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

// GetPluginInfo claims a version above any SDK's, or the engine warns on every run.
func (*provider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "999.0.0"}, nil
}

func (*provider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

func (*provider) Check(_ context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	inputs := request.GetNews().AsMap()
	if behaviour, _ := BehaviourOf(request.GetType()); behaviour.Protected && inputs["deletionProtection"] == nil {
		inputs["deletionProtection"] = true
	}
	checked, err := structpb.NewStruct(inputs)
	return &pulumirpc.CheckResponse{Inputs: checked}, err
}

func (p *provider) Diff(_ context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	behaviour, _ := BehaviourOf(request.GetType())
	state, inputs := request.GetOlds().AsMap(), request.GetNews().AsMap()
	changes := property.Diff(liveInputs(request.GetType(), state, inputs), inputs)
	// A change of the provider's default labels updates every resource that takes labels.
	if behaviour.Labels != "" && len(changes) == 0 && len(property.Diff(state["pulumiLabels"], p.project.allLabels(inputs[behaviour.Labels]))) > 0 {
		changes = []property.Change{{Path: property.Path{"pulumiLabels"}, Old: true, New: true}}
	}
	response := &pulumirpc.DiffResponse{
		Changes: pulumirpc.DiffResponse_DIFF_NONE, HasDetailedDiff: true,
		DetailedDiff: map[string]*pulumirpc.PropertyDiff{}, DeleteBeforeReplace: !behaviour.CreateFirst,
	}
	for _, change := range changes {
		plain, replacing := pulumirpc.PropertyDiff_UPDATE, pulumirpc.PropertyDiff_UPDATE_REPLACE
		if change.Old == nil {
			plain, replacing = pulumirpc.PropertyDiff_ADD, pulumirpc.PropertyDiff_ADD_REPLACE
		} else if change.New == nil {
			plain, replacing = pulumirpc.PropertyDiff_DELETE, pulumirpc.PropertyDiff_DELETE_REPLACE
		}
		top := change.Path[:1].Keys()
		response.Changes, response.Diffs = pulumirpc.DiffResponse_DIFF_SOME, append(response.Diffs, top)
		if behaviour.Replaces(change.Path.Keys()) {
			plain, response.Replaces = replacing, append(response.Replaces, top)
		}
		response.DetailedDiff[change.Path.String()] = &pulumirpc.PropertyDiff{Kind: plain}
	}
	return response, nil
}

// liveInputs returns the properties that a program controls: those that it sets, and those that the server does not.
func liveInputs(token string, properties, inputs map[string]any) map[string]any {
	behaviour, hasRow := BehaviourOf(token)
	live := maps.Clone(properties)
	maps.DeleteFunc(live, func(name string, _ any) bool { return inputs[name] == nil && behaviour.serverSet(name, hasRow) })
	return live
}

func (p *provider) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	inputs := request.GetProperties().AsMap()
	if request.GetPreview() {
		// The engine takes the outputs that a preview leaves out as unknown.
		return &pulumirpc.CreateResponse{Properties: request.GetProperties()}, nil
	}
	finish, err := p.inject(ctx, "create", request.GetType())
	if err != nil {
		return nil, err
	}
	// As in the real cloud, the resource exists from the moment that the call is accepted.
	resource, err := p.project.Create(context.WithoutCancel(ctx), request.GetType(), request.GetName(), inputs)
	if errors.Is(err, ErrExists) {
		return nil, fmt.Errorf("googleapi: Error 409: Resource '%s' already exists", resource.ID)
	} else if err != nil {
		return nil, err
	}
	finish()
	outputs, err := structpb.NewStruct(asRead(resource))
	return &pulumirpc.CreateResponse{Id: resource.ID, Properties: outputs}, err
}

func (p *provider) Read(ctx context.Context, request *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	finish, err := p.inject(ctx, "read", request.GetType())
	if err != nil {
		return nil, err
	}
	finish()
	resource, err := p.project.Store.SandboxResource(ctx, p.project.Placement.Scope(), request.GetType(), request.GetId())
	if errors.Is(err, store.ErrNotFound) {
		return &pulumirpc.ReadResponse{}, nil
	} else if err != nil {
		return nil, err
	}
	properties := asRead(resource)
	outputs, err := structpb.NewStruct(properties)
	if err != nil {
		return nil, err
	}
	inputs, err := structpb.NewStruct(liveInputs(resource.Type, properties, request.GetInputs().AsMap()))
	return &pulumirpc.ReadResponse{Id: resource.ID, Properties: outputs, Inputs: inputs}, err
}

func (p *provider) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	behaviour, hasRow := BehaviourOf(request.GetType())
	updated := func(old map[string]any) map[string]any {
		maps.DeleteFunc(old, func(name string, _ any) bool { return !behaviour.serverSet(name, hasRow) })
		return p.project.settle(behaviour, request.GetNews().AsMap(), old)
	}
	properties := updated(request.GetOlds().AsMap())
	if request.GetPreview() {
		for _, name := range behaviour.Moving {
			properties[name] = property.UnknownString
		}
	} else {
		err := p.change(ctx, "update", request.GetType(), request.GetId(), func(tx *store.Tx, resource *model.SandboxResource) error {
			resource.Properties = updated(resource.Properties)
			properties = asRead(resource)
			return tx.SaveSandboxResource(ctx, resource)
		})
		if errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("googleapi: Error 404: Resource '%s' was not found", request.GetId())
		} else if err != nil {
			return nil, err
		}
	}
	outputs, err := structpb.NewStruct(properties)
	return &pulumirpc.UpdateResponse{Properties: outputs}, err
}

// Delete takes protection from the state, not from the cloud, as the real provider does.
func (p *provider) Delete(ctx context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	state := request.GetProperties().AsMap()
	switch policy, _ := state["deletionPolicy"].(string); {
	case policy == "ABANDON" || policy == "DISABLE":
		return &emptypb.Empty{}, nil
	case policy == "PREVENT":
		return nil, fmt.Errorf(`cannot destroy %s without setting deletion_policy="DELETE" and applying that`, request.GetId())
	case state["deletionProtection"] == any(true):
		return nil, fmt.Errorf("cannot destroy %s without setting deletion_protection=false and applying that", request.GetId())
	}
	err := p.change(ctx, "delete", request.GetType(), request.GetId(), func(tx *store.Tx, resource *model.SandboxResource) error {
		return tx.DeleteSandboxResource(ctx, resource)
	})
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return &emptypb.Empty{}, err
}

func (p *provider) change(ctx context.Context, operation, token, id string, apply func(*store.Tx, *model.SandboxResource) error) error {
	finish, err := p.inject(ctx, operation, token)
	if err != nil {
		return err
	}
	defer finish()
	return p.project.Store.Write(ctx, func(tx *store.Tx) error {
		resource, err := tx.SandboxResource(ctx, p.project.Placement.Scope(), token, id)
		if err != nil {
			return err
		}
		return apply(tx, resource)
	})
}

func (p *provider) Invoke(_ context.Context, request *pulumirpc.InvokeRequest) (*pulumirpc.InvokeResponse, error) {
	templates, ok := functions[request.GetTok()]
	if !ok {
		return nil, fmt.Errorf("the sandbox does not simulate the lookup %s; take the value as an input instead", request.GetTok())
	}
	arguments := request.GetArgs().AsMap()
	if project, ok := arguments["projectId"]; ok {
		arguments["project"] = project
	}
	result, err := structpb.NewStruct(expandAll(templates, p.project.values(arguments).over(arguments)))
	return &pulumirpc.InvokeResponse{Return: result}, err
}

// inject applies the faults that match a call. An error comes after its delay. Otherwise the
// caller makes its change and then calls finish, which takes as long as the delay.
func (p *provider) inject(ctx context.Context, operation, token string) (finish func(), err error) {
	faults, err := p.project.Store.Faults(ctx)
	if err != nil {
		return nil, err
	}
	var delay time.Duration
	var message string
	for _, fault := range faults {
		if cmp.Or(fault.Stack, p.project.Stack) == p.project.Stack && cmp.Or(fault.Type, token) == token && cmp.Or(fault.Operation, operation) == operation {
			own, _ := typed.ParseDuration(fault.Delay) // checked when it was stored
			delay, message = max(delay, own), cmp.Or(message, fault.Error)
		}
	}
	finish = func() {
		select {
		case <-time.After(delay):
		case <-ctx.Done(): // the CLI has gone
		}
	}
	if message != "" {
		finish()
		return nil, errors.New(message)
	}
	return finish, nil
}
