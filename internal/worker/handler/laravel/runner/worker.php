<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Drover\Channel;
use Illuminate\Contracts\Foundation\Application;
use Illuminate\Queue\WorkerOptions;
use Throwable;

/**
 * Laravel's worker, with drover-worker in place of Redis: that gives it each job, decides on
 * retries, and stores the outcome. The overridden methods are the same from Laravel 8 to 13.
 */
final class Worker extends \Illuminate\Queue\Worker
{
    /** How long what was read from the cache about restarts and pauses is relied on. */
    private const FRESH_NANOSECONDS = 100_000_000;
    /** How long a job waits whose list `queue:pause` has stopped while others go on. */
    private const PAUSED_SECONDS = 5;

    private Application $app;
    private Channel $channel;
    private FailedJobs $failedJobs;
    private int $process;
    private ?Job $job = null;
    private bool $handlingException = false;
    /** @var array<string, array{int, mixed}> */
    private array $remembered = [];
    /** @var mixed */
    private $restartAtBoot;

    public function __construct(\Illuminate\Queue\Worker $stock, Application $app, Channel $channel)
    {
        parent::__construct($stock->manager, $stock->events, $stock->exceptions, $stock->isDownForMaintenance, $stock->resetScope ?? null);
        $this->app = $app;
        $this->channel = $channel;
        $this->failedJobs = new FailedJobs($app);
        $this->process = getmypid();
    }

    public function daemon($connectionName, $queue, WorkerOptions $options): ?int
    {
        self::popUsing($this->name, fn (): ?Job => $this->job);
        $this->restartAtBoot = $this->getTimestampOfLastQueueRestart();
        $this->channel->send('ready');
        return parent::daemon($connectionName, $queue, $options);
    }

    /** Each turn of the loop starts by waiting for a request, so that Laravel's checks are fresh when a job starts. */
    protected function daemonShouldRun(WorkerOptions $options, $connectionName, $queue): bool
    {
        while ((($request = $this->channel->receive())['do'] ?? null) === 'findRows') {
            $this->channel->send('rows', ['rows' => $this->guard(fn (): array => $this->failedJobs->find($request['lookups']))]);
        }
        $body = $this->channel->receivePayload($request['bytes'] ?? 0);
        if ($request === null || $this->shouldQuit || $this->queueShouldRestart($this->restartAtBoot)) {
            $this->shouldQuit = true;
            return false;
        }
        $this->guard(fn () => Horizon::trimIfDue($this->app));
        $lists = explode(',', $queue);
        $paused = $this->pausedAmong($connectionName, $lists);
        if (!parent::daemonShouldRun($options, $connectionName, $queue) || $paused === $lists) {
            $this->channel->send('done', ['state' => 'refused', 'message' => $this->whyNotRunning($paused === $lists)]);
            return false;
        }
        if ($request['do'] === 'tick') {
            $this->channel->send('done');
        } elseif ($request['do'] === 'run' && in_array($request['queue'], $paused, true)) {
            $this->channel->send('done', ['state' => 'waiting', 'seconds' => self::PAUSED_SECONDS]);
        } else {
            $job = new Job($this->app, $this->manager->connection($connectionName), $connectionName, $this->channel, $request, $body);
            $this->channel->send('accepted');
            if ($request['do'] === 'options') {
                $this->channel->send('done', array_filter(['options' => $this->guard(fn (): ?array => Commands::options($job))]));
            } else {
                $this->job = $job;
            }
        }
        return true;
    }

    /** All waiting is for the next request. */
    public function sleep($seconds): void
    {
    }

    protected function getTimestampOfLastQueueRestart()
    {
        return $this->remember('restart', fn () => parent::getTimestampOfLastQueueRestart());
    }

    protected function timeoutForJob($job, WorkerOptions $options): int
    {
        return $job->request['timeout'] ?? 0;
    }

    protected function runJob($job, $connectionName, WorkerOptions $options): void
    {
        $this->handlingException = false;
        $ending = $job->request['do'] === 'run' || !empty($job->request['crashed']) ? $this->endWithoutRunning($job) : null;
        if ($ending === null) {
            OverlapLocks::begin($job);
            $this->guard(fn () => Horizon::tell($job, 'JobReserved'));
            parent::runJob($job, $connectionName, $options);
        }
        $this->finish($ending);
    }

    /** This is Laravel's last step before it fires a job, so a failure that is known already is thrown from here. */
    protected function markJobAsFailedIfAlreadyExceedsMaxAttempts($connectionName, $job, $maxTries): void
    {
        $request = $job->request;
        if ($request['do'] === 'fail') {
            $this->guard(fn () => OverlapLocks::free($job));
            if (!empty($request['unstarted'])) {
                $this->guard(fn () => Commands::freeUniqueLock($job, false));
            }
            $job->timedOut = $request['class'] === 'Drover::Timeout';
            throw $job->timedOut ? $this->timeoutOf($job) : $job->givenFailure();
        }
        if (!empty($request['spent'])) {
            $job->fail($error = $this->maxAttemptsExceededException($job));
            throw $error;
        }
    }

    protected function handleJobException($connectionName, $job, WorkerOptions $options, Throwable $e): void
    {
        $this->handlingException = true;
        parent::handleJobException($connectionName, $job, $options, $e);
    }

    /** Laravel calls this for an exception, and from the alarm of a timeout. */
    protected function markJobAsFailedIfWillExceedMaxAttempts($connectionName, $job, $maxTries, Throwable $e): void
    {
        if (!$this->handlingException) {
            $job->timedOut = true;
            $this->guard(fn () => Transactions::abandon($this->app));
            $this->guard(fn () => OverlapLocks::free($job));
        } elseif ($job->timedOut) {
            $this->markJobAsFailedIfItShouldFailOnTimeout($connectionName, $job, $e);
        }
        $this->failJob($job, $e, '');
    }

    /** Laravel calls this when maxExceptions, failOnTimeout or the app's exception handler would end the job. */
    protected function failJob($job, Throwable $e, string $wish = Job::STOP): void
    {
        if (!$job->hasFailed() && $job->request['do'] !== 'delete') {
            $job->ask($e, $wish);
            if ($job->isLastAttempt()) {
                $job->fail($e);
            }
        }
    }

    protected function calculateBackoff($job, WorkerOptions $options): int
    {
        return $job->retryDelay() ?? 0;
    }

    /** A client may not recover from an outage or a failover, and a new process does. */
    protected function stopWorkerIfLostConnection($e): void
    {
        parent::stopWorkerIfLostConnection($e);
        for (; $e !== null; $e = $e->getPrevious()) {
            if ($e instanceof \RedisException || $e instanceof \Predis\PredisException) {
                $this->shouldQuit = true;
            }
        }
    }

    /** Laravel calls this after a timeout. */
    public function kill($status = 0, ...$more): void
    {
        if ($this->job !== null) {
            $this->finish();
        }
        parent::kill($status, ...$more);
    }

    /** @return array<string, mixed>|null How the job ends, if Laravel is not to see it. */
    private function endWithoutRunning(Job $job): ?array
    {
        if (!empty($job->request['revived'])) {
            $this->guard(fn () => $this->failedJobs->forget($job->uuid()));
        } elseif (!empty($job->request['crashed']) && $row = $this->guard(fn (): ?object => $this->failedJobs->rowOf($job->uuid()))) {
            // Its worker died after the job had failed for good, and before Redis heard.
            $job->repeatDeath((string) $row->exception);
            return ['state' => 'failed', 'row' => (string) $row->id];
        }
        $lacked = $job->request['do'] === 'run' ? $this->guard(fn (): ?string => Classes::lackedBy($job)) : null;
        return $lacked !== null && $job->isPostponedFor($lacked) ? ['state' => 'failed'] : null;
    }

    /** @param array<string, mixed>|null $ending */
    private function finish(?array $ending = null): void
    {
        if (getmypid() !== $this->process) {
            // The job has forked, and this is its child.
            exit(0);
        }
        $this->resetAlarm();
        [$job, $this->job] = [$this->job, null];
        $this->channel->send('done', $ending ?? $this->settle($job));
    }

    /** @return array<string, mixed> */
    private function settle(Job $job): array
    {
        if ($job->death !== null && !$job->isDiscarded()) {
            return $job->ending() + ['row' => $this->guard(fn (): string => $this->failedJobs->add($job))];
        }
        if ($job->death === null && !$job->isDeletedOrReleased()) {
            // It has timed out or, like a string job that does not delete itself, been left for its reservation to lapse.
            $retryAfter = $this->app['config']["queue.connections.{$job->getConnectionName()}.retry_after"] ?? 60;
            $this->guard(fn () => $job->release($job->retryDelay() ?? (int) $retryAfter));
        }
        return $job->ending();
    }

    private function resetAlarm(): void
    {
        if ($this->supportsAsyncSignals()) {
            $this->resetTimeoutHandler();
        }
    }

    private function timeoutOf(Job $job): Throwable
    {
        // Laravel 10.10 gave a timeout its own class.
        return method_exists($this, 'timeoutExceededException') ? $this->timeoutExceededException($job) : $this->maxAttemptsExceededException($job);
    }

    /**
     * @param string[] $lists
     * @return string[] Those that `queue:pause` has stopped, which came with Laravel 12.40.
     */
    private function pausedAmong(string $connection, array $lists): array
    {
        if (!method_exists($this->manager, 'isPaused') || !(self::$pausable ?? true)) {
            return [];
        }
        return $this->remember('paused', fn (): array => array_filter($lists, fn (string $list): bool => $this->manager->isPaused($connection, $list)));
    }

    private function whyNotRunning(bool $allPaused): string
    {
        if ($this->app->isDownForMaintenance()) {
            return 'the app is in maintenance mode';
        }
        return $allPaused ? 'queue:pause has stopped its lists' : 'the app holds its worker back, with a Looping listener or a signal';
    }

    /** @return mixed */
    private function remember(string $name, callable $read)
    {
        $now = hrtime(true);
        if ($now >= ($this->remembered[$name][0] ?? 0)) {
            $this->remembered[$name] = [$now + self::FRESH_NANOSECONDS, $read()];
        }
        return $this->remembered[$name][1];
    }

    /**
     * Runs bookkeeping whose failure the app is told of, and which must not cost the job its outcome.
     *
     * @return mixed Null after a failure.
     */
    private function guard(callable $work)
    {
        try {
            return $work();
        } catch (Throwable $error) {
            $this->exceptions->report($error);
            $this->stopWorkerIfLostConnection($error);
            return null;
        }
    }
}
