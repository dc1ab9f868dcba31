package handler

import (
	"errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/drover-queue/drover/internal/core/retry"
)

// Describe turns any error into a failure. Its class is the outermost exported
// type in the chain, such as "net.OpError", and the types inside are its ancestors.
func Describe(err error) retry.Failure {
	if failure, ok := errors.AsType[*retry.Failure](err); ok {
		return *failure
	}
	failure := retry.Failure{Class: "Error", Message: err.Error()}
	var types []string
	for ; err != nil; err = errors.Unwrap(err) {
		name := strings.TrimPrefix(fmt.Sprintf("%T", err), "*")
		if _, bare, _ := strings.Cut(name, "."); token.IsExported(bare) {
			types = append(types, name)
		}
	}
	if len(types) > 0 {
		failure.Class, failure.Ancestors = types[0], types[1:]
	}
	return failure
}
