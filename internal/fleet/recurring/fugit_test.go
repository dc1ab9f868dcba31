package recurring

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const start = 1_800_000_000

// ticks returns a schedule's first ticks, in Unix seconds.
func ticks(t *testing.T, name, line string) (seconds []int64) {
	t.Helper()
	schedule, err := parseFor(name, line, "UTC")
	require.NoError(t, err)
	for tick := time.Unix(start, 0); len(seconds) < 20; seconds = append(seconds, tick.Unix()) {
		tick = schedule.Next(tick)
	}
	return seconds
}

func TestTicksAreThoseOfFugit(t *testing.T) {
	lines := []string{
		"0 4 * * 7", "0 9 * * 1-7", "0 9 * * 0-7", "0 9 * * FRI-MON", "0 9 * * 5-7", "0 9 * * */2", "0 9 * * mon-fri/2", "0 6 * * mon#1",
		"0 6 * * 5#L,2#-2,sat#5", "0 18 L * *", "0 18 last feb *", "0 18 -7-L * *", "0 18 25-L * *", "0 0 1,-2 * *", "0 0 28-3 * *",
		"30 4 1,15 * 5", "0 0 */10 * 1", "*/20 * * * * *", "15,45 5 4 * * sun", "0 22-2 * * *", "0 21-5/3 * * *", "0 24 * * *",
		"0 20-24 * * *", "50-10/7 * * * *", "/15 * * * *", "5/20 * * * *", "*/90 * * * *", "0 0 1 nov-feb *", "00 08 01 */5 *",
		"0,30 1\t* * *", "0 5 * * * Europe/Lisbon", "0 0 5 * * * Etc/GMT+3", "0 5 * * * UTC", "0 5 * * * +09:00", "@annually", "@midnight",
	}
	proseLines := []string{
		"every day at 4am", "Every day at noon", "every weekday at 17:30", "every monday and thursday at 5pm", "every sunday",
		"every day at 8:30 and 20:30", "every day at 3pm in Asia/Tokyo", "every 5 minutes", "every 3 hours", "every 15 seconds",
		"every minute", "every hour", "every day", "every week", "every month", "every year", "every month on the 3rd at 10:00",
	}
	script := fmt.Sprintf(`puts JSON.generate(ARGV.to_h { |line|
		cron, at = Fugit::Cron.parse(line) || Fugit::Nat.parse(line) || abort(line), Time.at(%d)
		[line, Array.new(20) { (at = cron.next_time(at)).to_i }] })`, start)
	ruby := exec.CommandContext(t.Context(), "ruby", append(append([]string{"-rfugit", "-rjson", "-e", script}, lines...), proseLines...)...)
	ruby.Env = append(ruby.Environ(), "TZ=UTC")
	out, err := ruby.CombinedOutput()
	require.NoError(t, err, string(out))
	var want map[string][]int64
	require.NoError(t, json.Unmarshal(out, &want), string(out))

	for _, line := range lines {
		assert.Equal(t, want[line], ticks(t, "", line), line)
	}
	for _, prose := range proseLines {
		line, ok := LineFor(prose)
		require.True(t, ok, prose)
		assert.Equal(t, want[prose], ticks(t, "", line), "%s: %s", prose, line)
	}
}

func TestATildePicksOneValueForEachJob(t *testing.T) {
	minutes := map[int64]bool{}
	for i := range 50 {
		name := fmt.Sprint("shop/job-", i)
		got := ticks(t, name, "10~19 * * * *")
		assert.Equal(t, got, ticks(t, name, "10~19 * * * *"))
		assert.EqualValues(t, 3600, got[1]-got[0])
		minutes[got[0]/60%60] = true
	}
	assert.Greater(t, len(minutes), 5)
	for minute := range minutes {
		assert.EqualValues(t, 1, minute/10)
	}
}
