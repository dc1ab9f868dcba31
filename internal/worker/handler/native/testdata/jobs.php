<?php

declare(strict_types=1);

/** Runs until the file at the given path exists, and then removes it. */
final class Wait
{
    /** @var string[] */
    public array $args;
    public string $queue;
    public object $job;

    public function perform(): void
    {
        while (!@unlink($this->args[0])) {
            usleep(20000);
        }
    }
}
