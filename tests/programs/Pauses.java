// JDK 8+: java Pauses MODE, with the serial collector. The JVM keeps the thread "bystander" stopped.
//   collection  one full collection follows another
//   safepoint   "straggler" stays in a loop that never looks whether it should stop. Needs
//               -Xbatch -XX:-TieredCompilation -XX:-UseCountedLoopSafepoints
public class Pauses {
    static volatile long sink;
    static volatile boolean isWarm;
    static Object[] kept;

    static long churn(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            sum += Long.MAX_VALUE / (sum | 1) / (i | 1) / ((sum >> 3) | 1);
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 500_000; i++) {
            kept = new Object[] { kept };
        }
        System.gc();
        new Thread(() -> {
            while (true) {
                sink += new java.io.File(".").length();
            }
        }, "bystander").start();
        if (args[0].equals("safepoint")) {
            for (int i = 0; i < 20_000; i++) {
                sink += churn(20);
            }
            new Thread(() -> {
                isWarm = true;
                while (true) {
                    sink += churn(Integer.MAX_VALUE - 100);
                }
            }, "straggler").start();
            while (!isWarm) {
                Thread.sleep(1);
            }
        }
        System.out.println("ready");
        while (true) {
            System.gc();
        }
    }
}
