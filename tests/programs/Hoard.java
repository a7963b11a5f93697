// JDK 8+. Fills the heap, which with -XX:+CrashOnOutOfMemoryError makes the JVM abort.
public class Hoard {
    static Object[] kept;

    static void grow() {
        kept = new Object[] { kept, new byte[1 << 20] };
    }

    public static void main(String[] args) {
        while (true) {
            grow();
        }
    }
}
