<?php

// A stand-in for the few parts of php-resque 1.3 that this example and Drover's tests call, so that
// they run where nothing can be installed. It has the library's names, keys and payloads, and none of
// its robustness. bootstrap.php loads it only if Composer has not supplied the real one.

declare(strict_types=1);

final class Resque_Redis
{
    private static string $defaultNamespace = 'resque:';
    /** @var resource */
    private $socket;

    public function __construct(string $backend, int $database)
    {
        $server = parse_url(strpos($backend, '://') === false ? "redis://$backend" : $backend);
        $this->socket = stream_socket_client("tcp://{$server['host']}:" . ($server['port'] ?? 6379));
        if (isset($server['pass'])) {
            $this->command('AUTH', isset($server['query']) ? urldecode($server['pass']) : $server['pass']);
        }
        $this->command('SELECT', (string) $database);
    }

    public static function prefix(string $prefix): void
    {
        self::$defaultNamespace = rtrim($prefix, ':') . ':';
    }

    /** @param string[] $arguments The first is a key. */
    public function __call(string $name, array $arguments): ?string
    {
        return $this->command($name, self::$defaultNamespace . array_shift($arguments), ...$arguments);
    }

    private function command(string ...$words): ?string
    {
        $bulks = array_map(static fn (string $word): string => '$' . strlen($word) . "\r\n$word\r\n", $words);
        fwrite($this->socket, '*' . count($words) . "\r\n" . implode('', $bulks));
        $reply = (string) fgets($this->socket);
        $value = rtrim(substr($reply, 1));
        if ($reply === '' || $reply[0] === '-') {
            throw new RuntimeException("Error communicating with Redis: $value");
        }
        if ($reply[0] !== '$') {
            return $value;
        }
        return $value === '-1' ? null : substr(stream_get_contents($this->socket, (int) $value + 2), 0, -2);
    }
}

final class Resque
{
    public static ?object $redis = null;
    protected static ?string $redisServer = null;
    protected static int $redisDatabase = 0;

    public static function setBackend(string $server, int $database = 0): void
    {
        [self::$redisServer, self::$redisDatabase, self::$redis] = [$server, $database, null];
    }

    public static function redis(): object
    {
        return self::$redis ??= new Resque_Redis(self::$redisServer ?? 'localhost', self::$redisDatabase);
    }

    /** @param mixed[]|null $args */
    public static function enqueue(string $queue, string $class, ?array $args = null): string
    {
        $id = bin2hex(random_bytes(16));
        self::redis()->sadd('queues', $queue);
        self::redis()->rpush("queue:$queue", json_encode(['class' => $class, 'args' => [$args], 'id' => $id, 'queue_time' => microtime(true)]));
        return $id;
    }
}

final class Resque_Event
{
    /** @var array<string, callable[]> */
    private static array $listeners = [];

    public static function listen(string $event, callable $listener): void
    {
        self::$listeners[$event][] = $listener;
    }

    /** @param mixed[] $arguments */
    public static function trigger(string $event, array $arguments): void
    {
        foreach (self::$listeners[$event] ?? [] as $listener) {
            $listener(...$arguments);
        }
    }
}

class Resque_Job_DontCreate extends Exception
{
}

class Resque_Job_DontPerform extends Exception
{
}

class Resque_Job_DirtyExitException extends RuntimeException
{
}

class Resque_Failure_Redis
{
    /** @param array<string, mixed> $payload */
    public function __construct(array $payload, Throwable $error, object $worker, string $queue)
    {
        Resque::redis()->rpush('failed', json_encode([
            'failed_at' => date('c'),
            'payload' => $payload,
            'exception' => get_class($error),
            'error' => $error->getMessage(),
            'backtrace' => explode("\n", $error->getTraceAsString()),
            'worker' => "$worker",
            'queue' => $queue,
        ]));
    }
}

final class Resque_Failure
{
    private static string $backend = 'Resque_Failure_Redis';

    public static function setBackend(string $backend): void
    {
        self::$backend = $backend;
    }

    public static function getBackend(): string
    {
        return self::$backend;
    }
}

final class Resque_Job
{
    public string $queue;
    /** @var array<string, mixed> */
    public array $payload;
    public Resque_Worker $worker;

    /** @param array<string, mixed> $payload */
    public function __construct(string $queue, array $payload)
    {
        [$this->queue, $this->payload] = [$queue, $payload];
    }

    /** @return mixed */
    public function perform()
    {
        Resque_Event::trigger('beforePerform', [$this]);
        if (!class_exists($this->payload['class'])) {
            throw new RuntimeException("Could not find job class {$this->payload['class']}.");
        }
        $instance = new $this->payload['class']();
        [$instance->args, $instance->queue, $instance->job] = [$this->payload['args'][0] ?? null, $this->queue, $this];
        $results = [];
        foreach (['setUp', 'perform', 'tearDown'] as $step) {
            $results[$step] = $step === 'perform' || method_exists($instance, $step) ? $instance->$step() : null;
        }
        Resque_Event::trigger('afterPerform', [$this]);
        return $results['perform'];
    }
}

/** Like the real one it polls, never retries, and finishes its job on SIGQUIT. Unlike it, it does not fork. */
final class Resque_Worker
{
    public ?object $logger = null;
    /** @var string[] */
    private array $queues;
    private bool $shutdown = false;

    /** @param string[] $queues */
    public function __construct(array $queues)
    {
        $this->queues = $queues;
    }

    public function __toString(): string
    {
        return gethostname() . ':' . getmypid() . ':' . implode(',', $this->queues);
    }

    public function shutdown(): void
    {
        $this->shutdown = true;
    }

    public function work(float $interval): void
    {
        pcntl_signal(SIGQUIT, [$this, 'shutdown']);
        Resque_Event::trigger('beforeFirstFork', [$this]);
        Resque::redis()->sadd('workers', "$this");
        while (pcntl_signal_dispatch() && !$this->shutdown) {
            if (!$this->workOne()) {
                usleep((int) ($interval * 1e6));
            }
        }
        Resque::redis()->srem('workers', "$this");
    }

    private function workOne(): bool
    {
        foreach ($this->queues as $queue) {
            $payload = Resque::redis()->lpop("queue:$queue");
            if ($payload !== null) {
                // A signal would cut a sleeping job short, which a fork is spared.
                pcntl_sigprocmask(SIG_BLOCK, [SIGQUIT]);
                $this->run(new Resque_Job($queue, json_decode($payload, true)));
                pcntl_sigprocmask(SIG_UNBLOCK, [SIGQUIT]);
                return true;
            }
        }
        return false;
    }

    private function run(Resque_Job $job): void
    {
        $job->worker = $this;
        $facts = ['queue' => $job->queue, 'payload' => $job->payload];
        Resque::redis()->set("worker:$this", json_encode($facts + ['run_at' => date('c')]));
        try {
            $job->perform();
        } catch (Resque_Job_DontPerform $skipped) {
            // That is success.
        } catch (Throwable $error) {
            Resque_Event::trigger('onFailure', [$error, $job]);
            new Resque_Failure_Redis($job->payload, $error, $this, $job->queue);
        }
        Resque::redis()->incr('stat:processed');
        Resque::redis()->del("worker:$this");
    }
}
