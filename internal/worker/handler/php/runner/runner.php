<?php

declare(strict_types=1);

namespace Drover;

/** Runs each request in a fork of the loaded app or, without pcntl, runs one and exits. */
final class Runner
{
    private Channel $channel;
    private ?Library $library = null;
    /** @var string[] */
    private array $queues;
    /** The process that speaks for the current job. One that the job forks for itself does not. */
    private int $speaker;
    private bool $loading = true;

    public function __construct(Channel $channel)
    {
        $this->channel = $channel;
        $this->queues = explode(',', (string) getenv('QUEUE'));
        $this->speaker = getmypid();
        FatalError::reportTo(fn (string $message): bool => $this->say('fatal', ['message' => $message]));
    }

    /** Finds Composer's autoloader in the working directory, or else above the app's file. */
    public static function autoloader(string $app): ?string
    {
        $roots = [getcwd()];
        for ($directory = (string) realpath($app); $directory !== dirname($directory);) {
            $roots[] = $directory = dirname($directory);
        }
        foreach ($roots as $root) {
            if (is_file("$root/vendor/autoload.php")) {
                return "$root/vendor/autoload.php";
            }
        }
        return null;
    }

    public function connect(): void
    {
        $this->library = Library::find();
        if ($this->library !== null) {
            $this->library->connect();
        }
    }

    /** Ends the boot if the app starts the stock worker, before that takes a job. */
    public function forbidStockWorker(): void
    {
        if ($this->library !== null) {
            $this->library->listen('beforeFirstFork', function (): void {
                if ($this->loading) {
                    $this->channel->send('findings', ['startsWorker' => true]);
                    exit(1);
                }
            });
        }
    }

    /** Does what the worker asks of an app that has loaded. */
    public function loaded(?object $logger): void
    {
        $this->loading = false;
        while ((($request = $this->channel->receive())['do'] ?? null) === 'examine') {
            $this->channel->send('findings', [
                'findings' => $this->library === null ? [] : Checks::of($this->library, $request['examine']['standIn'] ?? false),
                'notJobs' => (object) Checks::notJobs($request['examine']['classes'] ?? []),
            ]);
        }
        if (($request['do'] ?? null) === 'serve') {
            $this->serve($logger);
        }
    }

    private function serve(?object $logger): void
    {
        $forks = function_exists('pcntl_fork') && function_exists('pcntl_waitpid');
        if ($this->library !== null) {
            $this->library->startWorker($this->queues, $logger);
        }
        if ($forks && function_exists('pcntl_signal')) {
            // An app that reaps or ignores its children would hide how a job ended.
            pcntl_signal(SIGCHLD, SIG_DFL);
        }
        $this->channel->send('ready', [
            'forks' => $forks,
            'class' => $this->library === null ? '' : $this->library->dirtyExitClass(),
        ]);
        while (($request = $this->channel->receive()) !== null) {
            // Anything else is an answer that a fork did not live to read.
            if ($request['do'] === 'run' || $request['do'] === 'failureHooks') {
                $this->handle($request, $forks);
            }
            if ($this->library !== null && $this->library->wasShutDown()) {
                return;
            }
        }
    }

    /** @param array<string, mixed> $request */
    private function handle(array $request, bool $forks): void
    {
        $this->say('accepted', []);
        $job = $error = null;
        try {
            $job = $this->newJob($request['queue'], $this->channel->receivePayload($request['bytes']));
            if ($request['do'] === 'run') {
                $this->log('notice', 'Starting work on {job}', ['job' => $job]);
            }
            $this->trigger('beforeFork', $job);
        } catch (\Throwable $error) {
            // The fork reports it as the job's failure.
        }
        if ($forks && !$this->fork()) {
            return;
        }
        if ($request['do'] === 'failureHooks') {
            $this->reportDeath($job, $request['message']);
        } else {
            $this->perform($job, $error);
        }
        exit(0);
    }

    /** Returns true in the fork, and false in the parent once the fork has ended. */
    private function fork(): bool
    {
        if ($this->library !== null) {
            $this->library->disconnect();
        }
        $pid = pcntl_fork();
        if ($pid === 0) {
            $this->speaker = getmypid();
            $this->say('forked', ['pid' => $this->speaker]);
            if (function_exists('posix_setpgid')) {
                posix_setpgid(0, 0);
            }
            // Forks would otherwise all draw the same numbers.
            mt_srand();
            return true;
        }
        if ($pid < 0) {
            $this->say('unforked', ['message' => pcntl_strerror(pcntl_get_last_error())]);
            return false;
        }
        while (pcntl_waitpid($pid, $status) < 0) {
            if (pcntl_get_last_error() !== PCNTL_EINTR) {
                throw new \RuntimeException('waiting for a job: ' . pcntl_strerror(pcntl_get_last_error()));
            }
        }
        $this->say('ended', pcntl_wifsignaled($status)
            ? ['signal' => pcntl_wtermsig($status)]
            : ['code' => pcntl_wexitstatus($status)]);
        return false;
    }

    private function perform(?object $job, ?\Throwable $earlier): void
    {
        try {
            if ($earlier !== null) {
                throw $earlier;
            }
            $this->trigger('afterFork', $job);
            $result = $this->library === null || $this->library->admit($job) ? $job->perform() : false;
        } catch (\Resque_Job_DontPerform | \Resque\Exceptions\DoNotPerformException $skipped) {
            $result = false;
        } catch (\Throwable $error) {
            if (!$this->say('threw', Reply::describe($error))) {
                // The job may be waiting for this process, and must not take it for a success.
                fwrite(STDERR, "drover: uncaught in a process that the job forked: $error\n");
                exit(255);
            }
            $this->log('critical', '{job} has failed {exception}', ['job' => $job, 'exception' => $error]);
            if (($this->channel->receive()['do'] ?? '') === 'fail') {
                $this->reportFailure($job, $error);
            }
            return;
        }
        $this->say('returned', ['result' => Reply::encode($result)]);
        $this->log('notice', '{job} has finished', ['job' => $job]);
    }

    /** Tells the app of a job that left no exception behind. */
    private function reportDeath(?object $job, string $message): void
    {
        if ($this->library !== null) {
            $class = $this->library->dirtyExitClass();
            $this->reportFailure($job, new $class($message), true);
        }
    }

    private function reportFailure(?object $job, \Throwable $error, bool $freshFork = false): void
    {
        if ($this->library === null || $job === null) {
            return;
        }
        try {
            if ($freshFork) {
                // This is where apps open the connections that their listeners use.
                $this->trigger('afterFork', $job);
            }
            $this->library->reportFailure($error, $job);
        } catch (\Throwable $inListener) {
            fwrite(STDERR, "drover: an onFailure listener failed: $inListener\n");
        }
    }

    private function newJob(string $queue, string $json): object
    {
        // The worker admits 512 levels, which PHP counts as 513.
        $payload = json_decode($json, true, 513, JSON_THROW_ON_ERROR);
        // php-resque's client always writes one argument: null, or an array of the job's own.
        if (!empty($payload['drover_bare']) && count($payload['args']) !== 1) {
            $payload['args'] = [$payload['args'] ?: null];
        }
        if ($this->library !== null) {
            return $this->library->newJob($queue, $payload);
        }
        return new PlainJob($queue, $payload, php_uname('n') . ':' . getmypid() . ':' . implode(',', $this->queues));
    }

    private function trigger(string $event, object $job): void
    {
        if ($this->library !== null) {
            $this->library->trigger($event, $job);
        }
    }

    /** @param array<string, mixed> $context */
    private function log(string $level, string $message, array $context): void
    {
        try {
            if ($this->library !== null) {
                $this->library->log($level, $message, $context);
            }
        } catch (\Throwable $inLogger) {
            fwrite(STDERR, "drover: the app's logger failed: $inLogger\n");
        }
    }

    /** @param array<string, mixed> $fields */
    private function say(string $event, array $fields): bool
    {
        if (getmypid() !== $this->speaker) {
            return false;
        }
        $this->channel->send($event, $fields);
        return true;
    }
}
