// SPDX-License-Identifier: GPL-2.0-only
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** Cases CASE...: Java stacks of known shapes. Each spins in a thread that is named "=CASE". */
public class Cases {
    public static volatile long sink;
    public static long millis = Long.getLong("millis", 500);

    interface Shape {
        long area(long side);
    }

    static long hot(long turns) {
        long sum = 0;
        for (long i = 0; i < turns; i++) sum += i ^ sum; // the hot line
        return sum;
    }

    static long middle(long turns) {
        return hot(turns) + 1; // middle's call
    }

    static void spin(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; )
            sink = middle(20_000);
    }

    static void down(int left) {
        if (left > 0) down(left - 1);
        else spin(millis);
    }

    /** Methods so short that most samples meet a frame that is half made, or a stub. */
    static void calls() {
        Shape[] shapes = {side -> side * side, side -> side + 1, side -> side - 1, side -> -side};
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; )
            for (int i = 0; i < 10_000; i++) sink = shapes[i & 3].area(i);
    }

    static void copy() {
        byte[] from = new byte[1 << 16], to = new byte[1 << 16];
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; )
            System.arraycopy(from, 0, to, 0, from.length);
    }

    static void fail(int left, RuntimeException cause) {
        if (left == 0) throw cause;
        fail(left - 1, cause);
    }

    static void throwing() {
        RuntimeException cause = new RuntimeException();
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) {
            try {
                fail(20, cause);
            } catch (RuntimeException expected) {
                sink++;
            }
        }
    }

    static native void fromC();

    static void calledBack() {
        spin(millis);
    }

    public static class Made0 implements Runnable {
        public void run() {
            long sum = 0;
            for (long end = System.nanoTime() + millis * 500_000; System.nanoTime() < end; )
                for (long i = 0; i < 20_000; i++) sum += i ^ sum;
            sink = sum;
        }
    }

    /** Copies of Made0 under other names. Each is unloaded, and leaves its addresses to the next. */
    static void unload() throws Exception {
        String original;
        try (InputStream in = Cases.class.getResourceAsStream("Cases$Made0.class")) {
            original = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        for (int number = 1; number <= 5; number++) {
            byte[] bytes = original.replace("Made0", "Made" + number).getBytes(StandardCharsets.ISO_8859_1);
            inThread("unload-" + number, (Runnable) new ClassLoader() {
                Class<?> define() {
                    return defineClass(null, bytes, 0, bytes.length);
                }
            }.define().getConstructor().newInstance());
            System.gc();
            System.gc();
        }
    }

    static void inThread(String name, Runnable work) throws InterruptedException {
        Thread thread = new Thread(work, "=" + name);
        thread.start();
        thread.join();
    }

    public static void main(String[] cases) throws Exception {
        for (String name : cases) {
            switch (name) {
                case "chain" -> inThread(name, () -> spin(millis));
                case "deep" -> inThread(name, () -> down(599));
                case "calls" -> inThread(name, Cases::calls);
                case "copy" -> inThread(name, Cases::copy);
                case "throw" -> inThread(name, Cases::throwing);
                case "unload" -> unload();
                case "jni" -> {
                    System.load(System.getProperty("library"));
                    inThread(name, Cases::fromC);
                }
                case "halt" -> inThread(name, () -> {
                    spin(millis);
                    Runtime.getRuntime().halt(0);
                });
                case "linger" -> {
                    System.out.println("ready");
                    System.in.read();
                }
                default -> throw new IllegalArgumentException(name);
            }
        }
    }
}
