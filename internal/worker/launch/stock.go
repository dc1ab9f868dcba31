package launch

import (
	"errors"
	"log/slog"

	"github.com/drover-queue/drover/internal/core/config"
	"github.com/drover-queue/drover/internal/redis/store"
	"github.com/drover-queue/drover/internal/worker/handler"
	"github.com/drover-queue/drover/internal/worker/handler/native"
	"github.com/drover-queue/drover/internal/worker/handler/php"
)

// stockRedis is the Queue's Redis for a handler that shares it with a stock library.
type stockRedis struct {
	conn  *store.Conn
	space *store.Keyspace
	// url is empty for Sentinel, which the app has to configure itself.
	url string
}

func dialStock(cfg config.Worker) (stockRedis, error) {
	conn, err := store.Dial(cfg.Redis, store.Options{PoolSize: 4})
	if err != nil {
		return stockRedis{}, err
	}
	redis := stockRedis{conn: conn, space: conn.Keyspace(cfg.Queue.Keyspace)}
	if cfg.Redis.Sentinel == nil {
		redis.url, _ = store.StockURL(cfg.Redis) // Dial has checked it.
	}
	return redis, nil
}

// phpExecutor and nativeExecutor close the connection that they were given.
type (
	phpExecutor struct {
		*handler.Pool
		conn *store.Conn
	}
	nativeExecutor struct {
		*native.Executor
		conn *store.Conn
	}
)

func (e phpExecutor) Close() error    { return errors.Join(e.Pool.Close(), e.conn.Close()) }
func (e nativeExecutor) Close() error { return errors.Join(e.Executor.Close(), e.conn.Close()) }

func newPHP(cfg config.Worker, log *slog.Logger) (handler.Executor, error) {
	redis, err := dialStock(cfg)
	if err != nil {
		return nil, err
	}
	return phpExecutor{handler.NewPool(php.New(cfg, redis.url, redis.space, log), cfg.Concurrency, cfg.JobTimeout), redis.conn}, nil
}

func newNative(cfg config.Worker, log *slog.Logger) (handler.Executor, error) {
	redis, err := dialStock(cfg)
	if err != nil {
		return nil, err
	}
	executor, err := native.New(cfg, redis.url, redis.space, log)
	if err != nil {
		return nil, errors.Join(err, redis.conn.Close())
	}
	return nativeExecutor{executor, redis.conn}, nil
}
