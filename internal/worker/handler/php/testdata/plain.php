<?php

// Job classes that need no library. They leave notes in the file that NOTES names.

declare(strict_types=1);

function note(string $text): void
{
    file_put_contents((string) getenv('NOTES'), "$text\n", FILE_APPEND);
}

if (is_file(getenv('NOTES') . '.broken')) {
    throw new RuntimeException('the database is down');
}
note('load');
$topLevel = mt_rand(1, 1) === 1 ? 'global' : '';

abstract class Job
{
    /** @var mixed */
    public $args;
    public string $queue;
    public object $job;
}

final class Steps extends Job
{
    public function setUp(): void
    {
        note('setUp');
    }

    /** @return array<string, bool> */
    public function perform(): array
    {
        note("perform {$this->queue} " . json_encode($this->args) . " {$this->job->payload['class']} {$GLOBALS['topLevel']}");
        if (isset($this->args['throw'])) {
            throw new OutOfRangeException("no such order \xff");
        }
        return ['ok' => true];
    }

    public function tearDown(): void
    {
        note('tearDown');
        if (isset($this->args['exit'])) {
            exit(0);
        }
    }
}

/** Runs the PHP in its first argument. */
final class Code extends Job
{
    /** @return mixed */
    public function perform()
    {
        return eval($this->args[0]);
    }
}

final class Undeclared
{
    public function perform(): void
    {
        note(json_encode($this->args));
    }
}

final class Nothing extends Job
{
    public function perform(): void
    {
    }
}
