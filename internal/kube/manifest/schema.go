package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/drover-queue/drover/api/v1alpha1"
	"github.com/drover-queue/drover/config/crd"
)

// schemas are compiled on first use, since most commands need one kind or none.
var schemas = map[string]func() (*schema, error){
	"Queue":        sync.OnceValues(func() (*schema, error) { return compile("queues") }),
	"RetryPolicy":  sync.OnceValues(func() (*schema, error) { return compile("retrypolicies") }),
	"RecurringJob": sync.OnceValues(func() (*schema, error) { return compile("recurringjobs") }),
}

// blocking are the mistakes after which the API server does not run the CEL rules.
var blocking = []field.ErrorType{
	field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
}

type schema struct {
	structure *structuralschema.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

// schemaOf returns nil, and no error, for an object of another API.
func schemaOf(object *unstructured.Unstructured) (*schema, error) {
	ours, version := v1alpha1.GroupVersion, object.GetAPIVersion()
	compiled, known := schemas[object.GetKind()]
	switch group, _, _ := strings.Cut(version, "/"); {
	case version == ours.String() && known:
		return compiled()
	case version == ours.String():
		return nil, fmt.Errorf("kind is %q: it must be Queue, RetryPolicy or RecurringJob", object.GetKind())
	case group == ours.Group, known && !strings.Contains(group, "."):
		// Other APIs have a Queue too, but always in a group with a dot.
		return nil, fmt.Errorf("apiVersion is %q: it must be %s", version, ours)
	}
	return nil, nil
}

func compile(plural string) (*schema, error) {
	text, err := crd.Files.ReadFile("bases/" + v1alpha1.GroupVersion.Group + "_" + plural + ".yaml")
	if err != nil {
		return nil, err
	}
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &definition); err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	versioned := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil); err != nil {
		return nil, err
	}
	structure, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(&props)
	if err != nil {
		return nil, err
	}
	return &schema{structure, values, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, nil
}

// admit defaults and validates object, with the API server's steps for a create, in its order.
func (s *schema) admit(ctx context.Context, object *unstructured.Unstructured) error {
	fields := object.Object
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return invalid(object, []string{"metadata: " + err.Error()})
	}
	unknown = append(unknown, pruning.PruneWithOptions(fields, s.structure, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	if len(unknown) > 0 {
		for i, path := range unknown {
			unknown[i] = fmt.Sprintf("unknown field %q", path)
		}
		return invalid(object, unknown)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, s.structure)
	defaulting.Default(fields, s.structure)
	// The server sets these, whatever a file that was exported from one says.
	delete(fields, "status")
	object.SetUID("")

	mistakes := metavalidation.ValidateObjectMeta(meta, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	mistakes = append(mistakes, validation.ValidateCustomResource(nil, fields, s.values)...)
	mistakes = append(mistakes, listtype.ValidateListSetsAndMaps(nil, s.structure, fields)...)
	if !slices.ContainsFunc(mistakes, func(e *field.Error) bool { return slices.Contains(blocking, e.Type) }) {
		broken, _ := s.rules.Validate(ctx, nil, s.structure, fields, nil, celconfig.RuntimeCELCostBudget)
		mistakes = append(mistakes, broken...)
	}
	if len(mistakes) == 0 {
		return nil
	}
	texts := make([]string, len(mistakes))
	for i, mistake := range mistakes {
		texts[i] = strings.TrimPrefix(mistake.Error(), "<nil>: ")
	}
	return invalid(object, texts)
}

func invalid(object *unstructured.Unstructured, mistakes []string) error {
	heading := fmt.Sprintf("the %s %q is invalid:", object.GetKind(), object.GetName())
	if len(mistakes) == 1 {
		return errors.New(heading + " " + mistakes[0])
	}
	slices.Sort(mistakes)
	return errors.New(heading + "\n* " + strings.Join(mistakes, "\n* "))
}
