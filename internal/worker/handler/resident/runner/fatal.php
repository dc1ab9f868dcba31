<?php

declare(strict_types=1);

namespace Drover;

/** Catches the error that is ending the process, even if memory has run out. */
final class FatalError
{
    private const TYPES = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;

    /** @param callable(string): mixed $report */
    public static function reportTo(callable $report): void
    {
        $reserve = str_repeat(' ', 32 << 10);
        register_shutdown_function(static function () use ($report, &$reserve): void {
            $reserve = '';
            $error = error_get_last();
            if ($error !== null && $error['type'] & self::TYPES) {
                // The app's own shutdown functions come next, and they need memory too.
                ini_set('memory_limit', (string) (memory_get_usage(true) + (16 << 20)));
                $message = substr($error['message'], 0, Reply::MAX_MESSAGE_BYTES);
                $report("$message in {$error['file']} on line {$error['line']}");
            }
        });
    }
}
