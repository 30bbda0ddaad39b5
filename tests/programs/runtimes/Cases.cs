// SPDX-License-Identifier: GPL-2.0-only
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

// Spins in a thread that is named "=sort", below and inside the framework's precompiled code.
static class Cases
{
    static int Compare(int left, int right) => left % 1000 - right % 1000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sort(int[] numbers)
    {
        for (int i = 0; i < numbers.Length; i++) numbers[i] = i * 7919;
        Array.Sort(numbers, Compare);
        GC.KeepAlive(string.Join(",", numbers).ToUpperInvariant().Split(','));
    }

    static void Spin()
    {
        var numbers = new int[2000];
        for (var watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < 1500;) Sort(numbers);
    }

    static void Main()
    {
        var thread = new Thread(Spin) { Name = "=sort" };
        thread.Start();
        thread.Join();
    }
}
