<?php

declare(strict_types=1);

namespace Drover\Laravel;

use Drover\Channel;
use Drover\Reply;
use Illuminate\Container\Container;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Queue\ManuallyFailedException;
use Illuminate\Queue\Middleware\RateLimited;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Queue\RedisQueue;
use Throwable;

/** A job that drover-worker holds. What the app does to it is only noted, and reported when the attempt is over. */
final class Job extends RedisJob
{
    /** What the job would have of a failure: no retry unless a rule says so, or none at all. */
    public const STOP = 'stop';
    public const FAIL = 'fail';

    /** @var array<string, mixed> */
    public array $request;
    public bool $timedOut = false;
    /** Why the job failed for good, if it has. */
    public ?Throwable $death = null;

    private Channel $channel;
    /** @var array{action?: string, seconds?: int, postponed?: bool} */
    private array $decision = [];
    private ?int $releasedFor = null;
    private bool $waiting = false;

    /** @param array<string, mixed> $request */
    public function __construct(Container $app, RedisQueue $redis, string $connection, Channel $channel, array $request, string $body)
    {
        parent::__construct($app, $redis, $body, '', $connection, $request['queue']);
        $this->channel = $channel;
        $this->request = $request;
    }

    /** Laravel would decode the body for each of a dozen calls. */
    public function payload(): ?array
    {
        return $this->decoded ?? parent::payload();
    }

    public function getReservedJob(): string
    {
        return json_encode(array_replace($this->payload(), ['attempts' => $this->attempts()]));
    }

    /** A job that a person has deleted goes through the worker too, since listeners there restore its tenant and context. */
    public function fire(): void
    {
        if ($this->request['do'] !== 'delete') {
            parent::fire();
            return;
        }
        $this->delete();
        Commands::freeUniqueLock($this, true);
        Commands::failInBatch($this, $this->givenFailure());
    }

    /** The failure that drover-worker has found by itself. */
    public function givenFailure(): Throwable
    {
        return new \RuntimeException("{$this->request['class']}: {$this->request['message']}");
    }

    public function delete(): void
    {
        $this->deleted = true;
        Horizon::tell($this, 'JobDeleted');
    }

    /** @param \DateTimeInterface|\DateInterval|int|float $delay */
    public function release($delay = 0): void
    {
        $this->releasedFor = max(0, (int) $this->availableAt($delay) - $this->currentTime());
        $this->released = true;
        $this->waiting = Caller::isA(RateLimited::class, 3) || Caller::isA(WithoutOverlapping::class, 3);
        Horizon::tell($this, 'JobReleased');
    }

    /** @param Throwable|null $e */
    public function fail($e = null): void
    {
        if (!$this->isDeleted()) {
            $this->death = $e instanceof Throwable ? $e : new ManuallyFailedException();
            if (!$this->isLastAttempt()) {
                $this->ask($this->death, self::FAIL);
            }
        }
        parent::fail($e);
    }

    /** @param Throwable|null $e */
    protected function failed($e): void
    {
        if (empty($this->request['hookHasRun'])) {
            parent::failed($e);
        } else {
            // The process may have died before it got that far.
            Commands::failInBatch($this, $this->death);
        }
    }

    /** Has drover-worker decide what follows a failure. */
    public function ask(Throwable $error, string $wish = ''): void
    {
        $this->askAbout(Reply::describe($error) + ['wish' => $wish, 'timedOut' => $this->timedOut, 'seconds' => $this->releasedFor]);
    }

    /** Reports whether drover-worker keeps a job of an unknown class for another revision. */
    public function isPostponedFor(string $unknownClass): bool
    {
        $this->askAbout(['class' => 'Drover::UnknownClass', 'message' => "the app has no class $unknownClass"]);
        return $this->decision['postponed'] ?? false;
    }

    /** Makes the job dead without calling the app, which has heard of that before. */
    public function repeatDeath(string $exception): void
    {
        [$class, $message] = explode(': ', strtok($exception, "\n") . ': ', 2);
        $this->askAbout(['class' => $class, 'message' => substr(rtrim($message, ': '), 0, Reply::MAX_MESSAGE_BYTES), 'wish' => self::FAIL]);
    }

    public function isLastAttempt(): bool
    {
        return ($this->decision['action'] ?? 'Retry') !== 'Retry';
    }

    public function isDiscarded(): bool
    {
        return ($this->decision['action'] ?? '') === 'Discard';
    }

    /** Seconds until the retry that has been decided on, if one has. */
    public function retryDelay(): ?int
    {
        return $this->decision['seconds'] ?? null;
    }

    /** @return array<string, mixed> The fields of the reply that ends the attempt. */
    public function ending(): array
    {
        if ($this->death !== null) {
            return ['state' => 'failed'];
        }
        return $this->isReleased() ? ['state' => $this->waiting ? 'waiting' : 'released', 'seconds' => $this->releasedFor] : [];
    }

    /** @param array<string, mixed> $failure */
    private function askAbout(array $failure): void
    {
        $this->channel->send('threw', $failure);
        $this->decision = $this->channel->receive() ?? exit(1);
    }
}
