// JDK 17+. With -Xbatch, crashes the JVM from compiled Java code: poke reads from address 16.
import sun.misc.Unsafe;

public class Poke {
    static final Unsafe UNSAFE = findUnsafe();

    static Unsafe findUnsafe() {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    static int poke(long address) {
        return UNSAFE.getInt(address);
    }

    public static void main(String[] args) {
        long valid = UNSAFE.allocateMemory(4), sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += poke(valid);
        }
        System.out.println(sum + poke(16));
    }
}
