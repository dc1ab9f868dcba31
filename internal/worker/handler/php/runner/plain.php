<?php

declare(strict_types=1);

namespace Drover;

/** What a job class finds in `$this->job` when the app does not load php-resque. */
final class PlainJob
{
    public string $queue;
    /** @var array<string, mixed> */
    public array $payload;
    public string $worker;

    /** @param array<string, mixed> $payload */
    public function __construct(string $queue, array $payload, string $worker)
    {
        $this->queue = $queue;
        $this->payload = $payload;
        $this->worker = $worker;
    }

    /** @return mixed */
    public function getArguments()
    {
        return isset($this->payload['args']) ? $this->payload['args'][0] ?? null : [];
    }

    /** @return mixed */
    public function perform()
    {
        $class = $this->payload['class'];
        if (!class_exists($class)) {
            throw new \RuntimeException("Could not find job class $class.");
        }
        if (!method_exists($class, 'perform')) {
            throw new \RuntimeException("Job class $class does not contain a perform method.");
        }
        $instance = new $class();
        // Job classes seldom declare these, which PHP 8.2 deprecates.
        @$instance->args = $this->getArguments();
        @$instance->queue = $this->queue;
        @$instance->job = $this;

        if (is_callable([$instance, 'setUp'])) {
            $instance->setUp();
        }
        $result = $instance->perform();
        if (is_callable([$instance, 'tearDown'])) {
            $instance->tearDown();
        }
        return $result;
    }
}
