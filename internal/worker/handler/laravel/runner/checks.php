<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\RedisQueue;
use Throwable;

/** Finds the ways in which an app that has loaded disagrees with its Queue. */
final class Checks
{
    /** The client adds its prefix to a script's keys, as it does for Laravel's queues. */
    private const PROBE = "if ARGV[1] == 'write' then redis.call('set', KEYS[1], '1', 'EX', 60) end return KEYS[1]";

    private Application $app;
    private string $connection;
    /** @var array<array{cause: string, remedy: string, fatal: bool}> */
    private array $findings = [];

    public function __construct(Application $app, string $connection)
    {
        $this->app = $app;
        $this->connection = $connection;
    }

    /**
     * @param array{classes?: ?string[], standIn?: bool} $asked
     * @return array<string, mixed>
     */
    public function answer(array $asked): array
    {
        $faults = [];
        foreach ($asked['classes'] ?? [] as $class) {
            $faults[$class] = Classes::fault($this->app, $class);
        }
        $probe = $this->probe(!($asked['standIn'] ?? false));
        $this->checkWorker();
        $this->checkFailedJobs();
        return $probe + ['findings' => $this->findings, 'notJobs' => (object) array_filter($faults), 'hasAlarm' => extension_loaded('pcntl')];
    }

    /**
     * One server has many addresses, so this writes a key through the app's, for drover-worker to read through the Queue's.
     *
     * @return array{prefix?: string, probe?: string, defaultList?: string}
     */
    private function probe(bool $write): array
    {
        $settings = $this->app['config']["queue.connections.$this->connection"];
        if ($settings === null || !($queue = $this->app['queue']->connection($this->connection)) instanceof RedisQueue) {
            $what = $settings === null ? 'is not in config/queue.php' : "has the driver \"{$settings['driver']}\", which is not Redis";
            $this->find("the app's queue connection \"$this->connection\" $what", 'set handler.laravel.connection to one with the redis driver', true);
            return [];
        }
        $key = 'drover:probe:' . bin2hex(random_bytes(16));
        try {
            $prefixed = $queue->getConnection()->eval(self::PROBE, 1, $key, $write ? 'write' : 'look');
            if (!is_string($prefixed)) {
                throw new \RuntimeException('it refuses to run a script');
            }
            return ['prefix' => substr($prefixed, 0, -strlen($key)), 'probe' => $prefixed, 'defaultList' => (string) $settings['queue']];
        } catch (Throwable $error) {
            $this->find(
                "the Redis of the app's queue connection \"$this->connection\" cannot be used ({$error->getMessage()}), so it was not compared with the Queue's",
                "give the app the Queue's Redis, as with REDIS_HOST in worker.env"
            );
            return [];
        }
    }

    private function checkWorker(): void
    {
        $class = get_class($this->app['queue.worker']);
        if ($class !== \Illuminate\Queue\Worker::class) {
            $this->find("the app replaces Laravel's worker with $class, which the laravel handler does not use", 'if the jobs depend on it, use the native handler');
        }
        if (!extension_loaded('pcntl')) {
            $this->find('PHP has no pcntl extension, so there is no default timeout, a job that times out is killed 5 s late, and JobTimedOut does not fire', 'add the extension to the image');
        }
    }

    private function checkFailedJobs(): void
    {
        try {
            (new FailedJobs($this->app))->find([['row' => '0', 'uuid' => '']]);
        } catch (Throwable $error) {
            $this->find(
                "the app's store of failed jobs cannot be read ({$error->getMessage()}), so only Drover may keep them",
                "run the app's migrations, or correct `failed` in config/queue.php"
            );
        }
    }

    private function find(string $cause, string $remedy, bool $fatal = false): void
    {
        $this->findings[] = compact('cause', 'remedy', 'fatal');
    }
}
