<?php

declare(strict_types=1);

namespace Drover;

/** The app's own copy of php-resque, which builds and performs the jobs and fires the events. */
final class Library
{
    private const NAMESPACED = [
        'job' => 'Resque\JobHandler',
        'main' => 'Resque\Resque',
        'redis' => 'Resque\Redis',
        'event' => 'Resque\Event',
        'worker' => 'Resque\Worker\ResqueWorker',
        'failure' => 'Resque\FailureHandler',
        'redisFailure' => 'Resque\Failure\RedisFailure',
        'log' => 'Resque\Logger',
        'dirtyExit' => 'Resque\Exceptions\DirtyExitException',
    ];
    private const CLASSIC = [
        'job' => 'Resque_Job',
        'main' => 'Resque',
        'redis' => 'Resque_Redis',
        'event' => 'Resque_Event',
        'worker' => 'Resque_Worker',
        'failure' => 'Resque_Failure',
        'redisFailure' => 'Resque_Failure_Redis',
        'log' => 'Resque_Log',
        'dirtyExit' => 'Resque_Job_DirtyExitException',
    ];

    /** @var array<string, string> */
    private array $classes;
    private object $worker;

    /** @param array<string, string> $classes */
    private function __construct(array $classes)
    {
        $this->classes = $classes;
    }

    public static function find(): ?self
    {
        if (class_exists(self::NAMESPACED['job'])) {
            return new self(self::NAMESPACED);
        }
        if (class_exists('Resque')) {
            self::loadWithoutAutoloader();
        }
        return class_exists(self::CLASSIC['job']) ? new self(self::CLASSIC) : null;
    }

    /** Version 1.2 is often installed with no autoloader, and includes each file only when it needs it. */
    private static function loadWithoutAutoloader(): void
    {
        $directory = dirname((string) (new \ReflectionClass('Resque'))->getFileName());
        foreach (['redis', 'event', 'job', 'worker', 'failure'] as $role) {
            $file = $directory . '/' . strtr(self::CLASSIC[$role], '_', '/') . '.php';
            if (!class_exists(self::CLASSIC[$role]) && is_file($file)) {
                require_once $file;
            }
        }
    }

    /** Points the library at the Queue's Redis and prefix, unless the app has named its own. Checks compares those. */
    public function connect(): void
    {
        if (!isset($this->statics('main')['redisServer']) && getenv('REDIS_BACKEND')) {
            $this->useQueuesRedis();
        }
        if (($this->prefix() ?? 'resque:') === 'resque:') {
            $this->classes['redis']::prefix(getenv('PREFIX') . ':');
        }
    }

    public function namesOwnServer(): bool
    {
        $own = $this->statics('main');
        return getenv('REDIS_BACKEND')
            && [$own['redisServer'], $own['redisDatabase']] !== [getenv('REDIS_BACKEND'), (int) getenv('REDIS_BACKEND_DB')];
    }

    public function prefix(): ?string
    {
        return $this->statics('redis')['defaultNamespace'] ?? null;
    }

    public function redis(): object
    {
        return $this->classes['main']::redis();
    }

    /** Connects to the Queue's Redis, and leaves the library on the app's. */
    public function queuesRedis(): object
    {
        $own = $this->statics('main');
        try {
            $this->useQueuesRedis();
            return $this->redis();
        } finally {
            $this->classes['main']::setBackend($own['redisServer'], $own['redisDatabase'], $own['auth'] ?? null);
        }
    }

    private function useQueuesRedis(): void
    {
        $this->classes['main']::setBackend(getenv('REDIS_BACKEND'), (int) getenv('REDIS_BACKEND_DB'));
    }

    /** @return array<string, mixed> */
    private function statics(string $role): array
    {
        return (new \ReflectionClass($this->classes[$role]))->getStaticProperties();
    }

    /** @param string[] $queues */
    public function startWorker(array $queues, ?object $logger): void
    {
        $this->worker = new $this->classes['worker']($queues);
        if ($logger !== null) {
            @$this->worker->logger = $logger;
        }
        $this->trigger('beforeFirstFork', $this->worker);
    }

    /** @param array<string, mixed> $payload */
    public function newJob(string $queue, array $payload): object
    {
        $job = new $this->classes['job']($queue, $payload);
        $job->worker = $this->worker;
        return $job;
    }

    /** Whether a listener has called the worker's shutdown(), as one does that guards against leaks. */
    public function wasShutDown(): bool
    {
        return \Closure::bind(fn (): bool => $this->shutdown ?? false, $this->worker, $this->classes['worker'])();
    }

    /**
     * Writes one of the stock worker's lines to a logger that the app has supplied.
     *
     * @param array<string, mixed> $context
     */
    public function log(string $level, string $message, array $context): void
    {
        $logger = $this->worker->logger ?? null;
        if ($logger !== null && get_class($logger) !== $this->classes['log']) {
            $logger->log($level, $message, $context);
        }
    }

    /** Fires the events that a job missed because Drover enqueued or promoted it, and reports whether they let it run. */
    public function admit(object $job): bool
    {
        $payload = $job->payload;
        $delayed = !empty($payload['was_delayed']);
        if (isset($payload['attempts']) || (!$delayed && empty($payload['drover_bare']))) {
            return true;
        }
        if ($delayed) {
            $this->trigger('beforeDelayedEnqueue', $job->queue, $payload['class'], $payload['args'] ?? []);
        }
        $facts = [$payload['class'], $payload['args'][0] ?? null, $job->queue, $payload['id'] ?? null];
        try {
            $this->trigger('beforeEnqueue', ...$facts);
        } catch (\Resque_Job_DontCreate | \Resque\Exceptions\DoNotCreateException $vetoed) {
            fwrite(STDERR, "drover: the app refused to enqueue a {$payload['class']} job, so it does not run\n");
            return false;
        }
        $this->trigger('afterEnqueue', ...$facts);
        return true;
    }

    public function listen(string $event, callable $listener): void
    {
        $this->classes['event']::listen($event, $listener);
    }

    /** @param mixed ...$arguments */
    public function trigger(string $event, ...$arguments): void
    {
        $this->classes['event']::trigger($event, $arguments);
    }

    /** Keeps a fork from sharing, and then closing, its parent's connection. */
    public function disconnect(): void
    {
        $this->classes['main']::$redis = null;
    }

    public function dirtyExitClass(): string
    {
        return $this->classes['dirtyExit'];
    }

    /** Tells the app of a final failure. The record in Redis is the worker's to write. */
    public function reportFailure(\Throwable $error, object $job): void
    {
        $this->trigger('onFailure', $error, $job);
        $backend = ltrim($this->classes['failure']::getBackend(), '\\');
        if ($backend === $this->classes['redisFailure']) {
            return;
        }
        if (is_subclass_of($backend, $this->classes['redisFailure'])) {
            $this->classes['main']::$redis = new WithoutFailureRecord($this->redis());
        }
        new $backend($job->payload, $error, $this->worker, $job->queue);
    }
}

/** The connection for a backend that extends the stock one, which would write a second record. */
final class WithoutFailureRecord
{
    private object $redis;

    public function __construct(object $redis)
    {
        $this->redis = $redis;
    }

    /**
     * @param mixed[] $arguments
     * @return mixed
     */
    public function __call(string $command, array $arguments)
    {
        return strtolower($command) === 'rpush' && $arguments[0] === 'failed' ? 1 : $this->redis->$command(...$arguments);
    }
}
