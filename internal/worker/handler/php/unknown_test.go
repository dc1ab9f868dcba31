package php_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUnknownClassIsToldFromOtherErrors(t *testing.T) {
	bothWays(t, setup{app: plainApp}, func(t *testing.T, h *harness) {
		failure := h.fail(`{"class":"Shop\\Fresh"}`)
		assert.True(t, failure.IsUnknownClass(`Shop\Fresh`), failure.Error())
		assert.False(t, failure.IsUnknownClass("Steps"))
	})
}
