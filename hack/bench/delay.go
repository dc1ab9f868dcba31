package main

import (
	"bytes"
	"io"
	"net"
	"time"
)

// withDelay puts a proxy before Redis that holds each reply for a while, until stop is called.
// It is small so as to leave the cores to the contenders.
func (l *lab) withDelay(delay time.Duration) (stop func()) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	l.addr = listener.Addr().String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, must(net.Dial("tcp", l.server.Addr)), delay)
		}
	}()
	return func() {
		l.addr = l.server.Addr
		check(listener.Close())
	}
}

// relay ends when either side closes, which is the only error that loopback has.
func relay(client, server net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	go func() {
		defer client.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			_, _ = client.Write(c.data)
		}
	}()
	defer close(chunks)
	for buffer := make([]byte, 256<<10); ; {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}
