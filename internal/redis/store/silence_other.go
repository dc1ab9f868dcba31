//go:build !linux

package store

import "syscall"

func limitUnsent(syscall.Conn, int) {}
