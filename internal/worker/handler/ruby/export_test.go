package ruby

// NewInContainer is New with a container of the test's own.
var NewInContainer = newExecutor
