<?php

declare(strict_types=1);

namespace App;

/** A callback that can be serialized, which a closure in evaluated code cannot. */
final class Note
{
    private string $line;

    public function __construct(string $line)
    {
        $this->line = $line;
    }

    public function __invoke(): void
    {
        note($this->line);
    }
}
