<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Bus\{Batchable, Queueable};
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;

/** A job that runs the PHP that it is given. */
class Script implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    public const PRELUDE = 'namespace App\Jobs; use Illuminate\Queue\Middleware; use Illuminate\Support\Facades\{Bus, Cache, DB, Mail, Queue}; ';

    public string $name = 'unnamed';
    public string $code = '';
    /** Run by failed(). */
    public string $onFailure = '';
    public ?int $tries = null;
    public ?int $maxExceptions = null;
    public ?int $timeout = null;
    public bool $failOnTimeout = false;
    /** @var int|int[]|null */
    public $backoff = null;
    /** Seconds from the dispatch, for retryUntil. */
    public ?int $retryFor = null;

    /** @param array<string, mixed> $properties */
    public function __construct(string $name, string $code = '', array $properties = [])
    {
        foreach (compact('name', 'code') + $properties as $property => $value) {
            $this->$property = $value;
        }
    }

    public function retryUntil(): ?int
    {
        return $this->retryFor === null ? null : time() + $this->retryFor;
    }

    public function handle(): void
    {
        note("$this->name run {$this->attempts()}");
        eval(self::PRELUDE . $this->code);
    }

    public function failed(?\Throwable $error): void
    {
        note("$this->name failed " . ($error === null ? 'by hand' : class_basename($error) . ": {$error->getMessage()}"));
        eval(self::PRELUDE . $this->onFailure);
    }
}
