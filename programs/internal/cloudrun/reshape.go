package cloudrun

import (
	"fmt"
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// The SDK repeats containers, volumes and VPC access as separate types for services, jobs and
// worker pools, with the same field names. This package builds a service's, and reshapes them.

// argument reshapes a value into the element of the output type O, which a resource's arguments accept.
// It goes through ApplyT because pulumi.ToOutput would turn every absent list into an empty one.
func argument[O pulumi.Output, From any](from From) O {
	var output O
	to := reflect.New(output.ElementType()).Elem()
	copyValue(to, reflect.ValueOf(from))
	signature := reflect.FuncOf([]reflect.Type{reflect.TypeFor[bool]()}, []reflect.Type{to.Type()}, false)
	constant := reflect.MakeFunc(signature, func([]reflect.Value) []reflect.Value { return []reflect.Value{to} })
	return pulumi.Bool(true).ToBoolOutput().ApplyT(constant.Interface()).(O)
}

// reshape copies a value, field by field name. It panics if a field that is set has no
// counterpart, so that a change in the SDK cannot silently drop a setting.
func reshape[To, From any](from From) To {
	var to To
	copyValue(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func copyValue(to, from reflect.Value) {
	if from.IsZero() {
		return
	}
	from = reflect.Indirect(from)
	if to.Kind() == reflect.Pointer {
		to.Set(reflect.New(to.Type().Elem()))
		to = to.Elem()
	}
	switch from.Kind() {
	case reflect.Struct:
		for field, value := range from.Fields() {
			counterpart := to.FieldByName(field.Name)
			if !counterpart.IsValid() && !value.IsZero() {
				panic(fmt.Sprintf("%s has no field %s", to.Type(), field.Name))
			}
			copyValue(counterpart, value)
		}
	case reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyValue(to.Index(i), from.Index(i))
		}
	default:
		to.Set(from)
	}
}

func optional[S ~string](text S) *string {
	if text == "" {
		return nil
	}
	return pulumi.StringRef(string(text))
}
