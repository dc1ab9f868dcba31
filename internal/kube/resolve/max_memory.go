package resolve

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Any app needs more than the least, which catches a missing unit and 900m for 900Mi.
var leastMaxMemory, mostMaxMemory = resource.MustParse("10Mi"), resource.MustParse("1Pi")

func maxMemory(size *resource.Quantity) int64 {
	if size == nil {
		return 0
	}
	return size.Value()
}

func checkMaxMemory(handler string, size *resource.Quantity) error {
	if size != nil && (size.Cmp(leastMaxMemory) < 0 || size.Cmp(mostMaxMemory) > 0) {
		return fmt.Errorf("spec.worker.handler.%s.maxMemory: must be a size from %s to %s, such as 900Mi", handler, &leastMaxMemory, &mostMaxMemory)
	}
	return nil
}
