package retry

import "strings"

// IsUnknownClass reports whether the failure only says that the app has no such class of job.
func (f *Failure) IsUnknownClass(class string) bool {
	class = strings.TrimPrefix(class, "::")
	firstLine, _, _ := strings.Cut(f.Message, "\n")
	switch f.Class {
	case ClassUnknownClass:
		return true
	case "ActiveJob::UnknownJobClassError":
		return strings.Contains(firstLine, "`"+class+"`")
	case "NameError":
		// Ruby names the first part of the path that is missing.
		missing, found := strings.CutPrefix(firstLine, "uninitialized constant ")
		return found && strings.HasPrefix(class+"::", strings.TrimPrefix(missing, "Object::")+"::")
	default:
		// The versions and forks of php-resque agree on these words, and not on an exception.
		return f.Message == "Could not find job class "+class+"."
	}
}
