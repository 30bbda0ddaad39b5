// SPDX-License-Identifier: GPL-2.0-only

/** Steady TURNS: spins under 30 frames of different methods, and prints the nanoseconds it took. */
public class Steady {
    static long down0(long turns) {
        long sum = 0;
        for (long i = 0; i < turns; i++) sum += i;
        return sum;
    }

    static long down1(long turns) { return down0(turns) + 1; }
    static long down2(long turns) { return down1(turns) + 1; }
    static long down3(long turns) { return down2(turns) + 1; }
    static long down4(long turns) { return down3(turns) + 1; }
    static long down5(long turns) { return down4(turns) + 1; }
    static long down6(long turns) { return down5(turns) + 1; }
    static long down7(long turns) { return down6(turns) + 1; }
    static long down8(long turns) { return down7(turns) + 1; }
    static long down9(long turns) { return down8(turns) + 1; }
    static long down10(long turns) { return down9(turns) + 1; }
    static long down11(long turns) { return down10(turns) + 1; }
    static long down12(long turns) { return down11(turns) + 1; }
    static long down13(long turns) { return down12(turns) + 1; }
    static long down14(long turns) { return down13(turns) + 1; }
    static long down15(long turns) { return down14(turns) + 1; }
    static long down16(long turns) { return down15(turns) + 1; }
    static long down17(long turns) { return down16(turns) + 1; }
    static long down18(long turns) { return down17(turns) + 1; }
    static long down19(long turns) { return down18(turns) + 1; }
    static long down20(long turns) { return down19(turns) + 1; }
    static long down21(long turns) { return down20(turns) + 1; }
    static long down22(long turns) { return down21(turns) + 1; }
    static long down23(long turns) { return down22(turns) + 1; }
    static long down24(long turns) { return down23(turns) + 1; }
    static long down25(long turns) { return down24(turns) + 1; }
    static long down26(long turns) { return down25(turns) + 1; }
    static long down27(long turns) { return down26(turns) + 1; }
    static long down28(long turns) { return down27(turns) + 1; }

    public static void main(String[] words) {
        for (int i = 0; i < 5000; i++) down28(1);
        long start = System.nanoTime();
        down28(Long.parseLong(words[0]));
        System.out.println(System.nanoTime() - start);
    }
}
