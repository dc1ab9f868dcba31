package main

import (
	"context"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/testing/testredis"
)

// againstGraphile compares the Go handler with the fastest peer, which keeps its jobs in PostgreSQL.
func againstGraphile(l *lab) []figure {
	const jobs, peerJobs = 1_000_000, 200_000
	port, stop := startPostgres()
	millis := output(command([]string{"NO_LOG_SUCCESS=1"}, "node", peers+"graphile.mjs", port, strconv.Itoa(peerJobs), strconv.Itoa(slots)))
	stop()
	peer := peerJobs / must(strconv.ParseFloat(millis, 64)) * 1000
	return compare("Graphile Worker", l.drainDrover(l.config(config.Sidekiq), jobs, numbered("Empty")).perSecond, peer)
}

// startPostgres runs an empty server that, like the benchmark's Redis, never waits for the disk.
func startPostgres() (port string, stop func()) {
	dir := must(os.MkdirTemp("", "drover-postgres"))
	_, port, _ = net.SplitHostPort(must(testredis.FreeAddr()))
	bin, owner := output(exec.Command("pg_config", "--bindir")), postgresOwner(dir)
	program := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
		return cmd
	}
	output(program(ctx, "initdb", "--pgdata", dir, "--auth", "trust", "--username", "bench", "--no-sync"))
	life, end := context.WithCancel(ctx)
	server := program(life, "postgres", "-D", dir, "-k", dir, "-h", "127.0.0.1", "-p", port,
		"--fsync=off", "--synchronous_commit=off", "--full_page_writes=off", "--shared_buffers=512MB")
	check(server.Start())
	await(50*time.Millisecond, func() bool { return program(ctx, "pg_isready", "-h", "127.0.0.1", "-p", port).Run() == nil })
	return port, func() {
		end()
		_ = server.Wait() // It was told to quit.
		check(os.RemoveAll(dir))
	}
}

// postgresOwner gives the directory to another user if this one is root, as whom PostgreSQL refuses to run.
func postgresOwner(dir string) *syscall.Credential {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody := must(user.Lookup("nobody"))
	uid, gid := must(strconv.Atoi(nobody.Uid)), must(strconv.Atoi(nobody.Gid))
	check(os.Chown(dir, uid, gid))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
