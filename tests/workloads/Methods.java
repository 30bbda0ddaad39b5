// SPDX-License-Identifier: GPL-2.0-only
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Methods COUNT: makes that many classes, and runs each one's method until long after it is compiled. */
public class Methods extends ClassLoader {
    public static void main(String[] words) throws Exception {
        String original = new String(Methods.class.getResourceAsStream("Copy00000.class").readAllBytes(),
                StandardCharsets.ISO_8859_1);
        List<Runnable> copies = new ArrayList<>();
        Methods loader = new Methods();
        for (int number = 1; number <= Integer.parseInt(words[0]); number++) {
            byte[] bytes = original.replace("Copy00000", String.format("Copy%05d", number))
                    .getBytes(StandardCharsets.ISO_8859_1);
            var constructor = loader.defineClass(null, bytes, 0, bytes.length).getDeclaredConstructor();
            constructor.setAccessible(true);
            copies.add((Runnable) constructor.newInstance());
        }
        for (int round = 0; round < 3; round++)
            for (Runnable copy : copies)
                for (int i = 0; i < 300; i++) copy.run();
    }
}

class Copy00000 implements Runnable {
    long sum;

    public void run() {
        for (int i = 0; i < 500; i++) sum = sum * 31 + (sum % 7 == 0 ? i : sum >> 3);
    }
}
