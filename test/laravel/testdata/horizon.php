<?php

// As much of Horizon as the handler touches, which notes what it is told. Debian has no package of the real one.

declare(strict_types=1);

namespace Laravel\Horizon\Contracts {
    class JobRepository
    {
        /** @param mixed[] $arguments */
        public function __call(string $method, array $arguments): void
        {
            note("repository $method");
        }
    }
}

namespace Laravel\Horizon\Events {
    abstract class RedisEvent
    {
        private string $where = '';

        public function __construct(private string $payload)
        {
        }

        public function connection(string $name): self
        {
            $this->where = $name;
            return $this;
        }

        public function queue(string $name): self
        {
            note('horizon ' . class_basename($this) . " $this->where:$name " . json_decode($this->payload)->attempts);
            return $this;
        }
    }

    final class JobReserved extends RedisEvent
    {
    }

    final class JobReleased extends RedisEvent
    {
    }

    final class JobDeleted extends RedisEvent
    {
        public function __construct(\Illuminate\Queue\Jobs\RedisJob $job, string $payload)
        {
            parent::__construct($payload);
        }
    }
}

namespace Laravel\Horizon {
    final class RedisQueue extends \Illuminate\Queue\RedisQueue
    {
    }

    final class Provider extends \Illuminate\Support\ServiceProvider
    {
        public function boot(): void
        {
            $this->app->singleton(Contracts\JobRepository::class);
            $this->app['queue']->addConnector('redis', fn (): self => $this);
        }

        public function connect(): RedisQueue
        {
            return new RedisQueue($this->app['redis']);
        }
    }

    return [];
}
