<?php

declare(strict_types=1);

namespace Drover\Laravel;

/** Laravel's middleware leaves no other sign of itself than the stack. */
final class Caller
{
    /** Reports whether the function that asks was reached through an object of the class, at most that many calls up. */
    public static function isA(string $class, int $calls): bool
    {
        foreach (debug_backtrace(DEBUG_BACKTRACE_PROVIDE_OBJECT | DEBUG_BACKTRACE_IGNORE_ARGS, $calls + 1) as $frame) {
            if (($frame['object'] ?? null) instanceof $class) {
                return true;
            }
        }
        return false;
    }
}
