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
        'dirtyExit' => 'Resque_Job_DirtyExitException',
    ];

    /** @var array<string, string> */
    private array $classes;
    private object $worker;
    private bool $hasOwnBackend = false;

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
        foreach (['redis', 'job', 'worker', 'failure'] as $role) {
            $file = $directory . '/' . strtr(self::CLASSIC[$role], '_', '/') . '.php';
            if (!class_exists(self::CLASSIC[$role]) && is_file($file)) {
                require_once $file;
            }
        }
    }

    /** Points the library at the Queue's Redis. As under the stock worker, an app that names a server keeps it. */
    public function connect(): void
    {
        $main = $this->classes['main'];
        $server = \Closure::bind(static fn () => static::$redisServer ?? null, null, $main);
        if ($server() === null && getenv('REDIS_BACKEND')) {
            $main::setBackend(getenv('REDIS_BACKEND'), (int) getenv('REDIS_BACKEND_DB'));
        }
        $this->classes['redis']::prefix(getenv('PREFIX') . ':');
    }

    /** @param string[] $queues */
    public function startWorker(array $queues, ?object $logger): void
    {
        $this->worker = new $this->classes['worker']($queues);
        if ($logger !== null) {
            @$this->worker->logger = $logger;
        }
        $backend = ltrim($this->classes['failure']::getBackend(), '\\');
        $stock = $this->classes['redisFailure'];
        $this->hasOwnBackend = $backend !== $stock && !is_subclass_of($backend, $stock);
        if ($backend !== $stock && !$this->hasOwnBackend) {
            fwrite(STDERR, "drover: the failure backend $backend is not called, because it would write a second record to Redis; use an onFailure listener\n");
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

    public function trigger(string $event, object ...$arguments): void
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
        if ($this->hasOwnBackend) {
            $backend = $this->classes['failure']::getBackend();
            new $backend($job->payload, $error, $this->worker, $job->queue);
        }
    }
}
