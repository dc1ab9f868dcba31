package resolve

import "regexp"

var envReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces $(NAME) and $$ as the kubelet does. A name that lookup does not know stays as it is.
func Expand(text string, lookup func(name string) (string, bool)) string {
	return envReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		if value, found := lookup(reference[2 : len(reference)-1]); found {
			return value
		}
		return reference
	})
}
