package launch

import (
	"errors"
	"log/slog"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/native"
	"github.com/drover-queue/drover/internal/worker/stock"
)

// stockRedis is the Queue's Redis for a handler that shares it with a stock library.
type stockRedis struct {
	conn  *store.Conn
	space *store.Keyspace
	// url is empty for Sentinel, which the app has to configure itself.
	url string
	// relay is where url leads, if the library could not reach Redis itself.
	relay *store.Relay
}

func dialStock(cfg config.Worker) (stockRedis, error) {
	conn, err := store.Dial(cfg.Redis, store.Options{PoolSize: 4})
	if err != nil {
		return stockRedis{}, err
	}
	redis := stockRedis{conn: conn, space: conn.Keyspace(cfg.Queue.Keyspace)}
	switch {
	case cfg.Redis.Sentinel != nil:
	case needsRelay(cfg):
		if redis.relay, err = store.StartRelay(cfg.Redis); err != nil {
			return stockRedis{}, errors.Join(err, conn.Close())
		}
		redis.url = redis.relay.URL
	default:
		redis.url, _ = store.StockURL(cfg.Redis) // Dial has checked it.
	}
	return redis, nil
}

// needsRelay takes settled settings. A URL is all that a stock library is given.
func needsRelay(cfg config.Worker) bool {
	redis := cfg.Redis
	return redis.Secure() && (!stock.ReadsTLS(cfg.Queue.Format) || redis.Cert != "" || redis.ServerName != "" || redis.SkipVerify)
}

func (r stockRedis) close() error {
	if r.relay != nil {
		r.relay.Close()
	}
	return r.conn.Close()
}

// phpExecutor and nativeExecutor close the connection that they were given.
type (
	phpExecutor struct {
		*handler.Pool
		redis stockRedis
	}
	selfFetching interface {
		handler.Executor
		handler.SelfFetching
	}
	nativeExecutor struct {
		selfFetching
		redis stockRedis
	}
)

func (e phpExecutor) Close() error    { return errors.Join(e.Pool.Close(), e.redis.close()) }
func (e nativeExecutor) Close() error { return errors.Join(e.selfFetching.Close(), e.redis.close()) }

func newPHP(cfg config.Worker, newRunner func(stockRedis) handler.Runner) (handler.Executor, error) {
	redis, err := dialStock(cfg)
	if err != nil {
		return nil, err
	}
	return phpExecutor{handler.NewPool(newRunner(redis), cfg.Concurrency, cfg.JobTimeout), redis}, nil
}

func newNative(cfg config.Worker, log *slog.Logger) (handler.Executor, error) {
	redis, err := dialStock(cfg)
	if err != nil {
		return nil, err
	}
	var executor selfFetching
	if redis.space.Format.WorkerSet() == "" {
		executor, err = native.NewSupervisor(cfg, redis.url, log)
	} else {
		executor, err = native.New(cfg, redis.url, redis.space, log)
	}
	if err != nil {
		return nil, errors.Join(err, redis.close())
	}
	return nativeExecutor{executor, redis}, nil
}
