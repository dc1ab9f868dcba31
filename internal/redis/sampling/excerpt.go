package sampling

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drover-queue/drover/internal/redis/script"
)

// readExcerpt returns a small payload as it is. Of a large one it returns a payload
// with the fields at either end, since what lies between is the arguments or an error.
func readExcerpt(reply any) string {
	parts := script.Texts(reply)
	if len(parts) == 1 {
		return parts[0]
	}
	start, end := parts[0], parts[1]
	var fields []string
	gjson.Parse(start).ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.String && gjson.Valid(value.Raw) || value.Type == gjson.Number && !strings.HasSuffix(start, value.Raw) {
			fields = append(fields, key.Raw+":"+value.Raw)
		}
		return true
	})
	// After a comma that lies within a value, the brackets or the quotes do not pair up.
	for found := true; found; {
		_, end, found = strings.Cut(end, ",")
		if gjson.Valid("{" + end) {
			return "{" + strings.Join(append(fields, end), ",")
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// readPause is how long after reading some bytes the Sampler reads no more of their kind, which keeps it to about 1 MB a second.
func readPause(bytes any) time.Duration { return time.Duration(script.Int(bytes)) * time.Microsecond }
