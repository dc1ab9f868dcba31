package cli

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/drover-queue/drover/internal/testing/testlaravel"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

func TestDoctorExaminesALaravelApp(t *testing.T) {
	t.Parallel()
	queue := func(name, prefix, fields string) string {
		return appQueue(name, "handler: {laravel: {"+fields+"}}", fmt.Sprintf("format: Laravel, redis: {prefix: %q}, queues: [{name: default}]", prefix))
	}
	u, redis := withFiles(t, queue("shop", testlaravel.Prefix, "directory: shop")+
		recurringJob("good", "shop", `class: 'App\Jobs\Nothing'`)+recurringJob("typo", "shop", `class: 'App\Jobs\Nothin'`)+
		recurringJob("method", "shop", `class: 'App\Jobs\Plain@run'`)+
		queue("prefix", "other_", "directory: shop")+queue("apart", "apart_", "directory: apart")+queue("lost", "lost_", "directory: nowhere"))
	install := func(dir string, redis *testredis.Server, env ...string) {
		_, err := testlaravel.Default().Install(t.Context(), filepath.Join(u.dir, dir), redis.Addr, env...)
		require.NoError(t, err)
	}
	install("shop", redis)
	install("apart", testredis.Start(t), "REDIS_PREFIX=apart_")
	u.doctor(nil,
		`Breaks shop: App\Jobs\Nothin, which does not exist`, "Breaks shop: has no run method",
		`Breaks prefix: under the prefix "shop_database_", and the Queue under "other_"`,
		"Breaks apart: another Redis or database",
		"Breaks lost: set handler.laravel.directory", "Unchecked lost: did not load")
}
