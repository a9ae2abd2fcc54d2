import jcuda.nvrtc.JNvrtc;
import jcuda.nvrtc.nvrtcProgram;

/** Loads the natives of JCuda's seven artifacts, and compiles a kernel. */
public class Natives {
    public static void main(String[] words) {
        jcuda.runtime.JCuda.initialize();
        jcuda.jcublas.JCublas2.initialize();
        jcuda.jcufft.JCufft.initialize();
        jcuda.jcusparse.JCusparse.initialize();
        jcuda.jcusolver.JCusolver.initialize();
        jcuda.jcurand.JCurand.initialize();
        System.out.println("cudnn " + jcuda.jcudnn.JCudnn.cudnnGetVersion() / 100);

        JNvrtc.setExceptionsEnabled(true);
        nvrtcProgram program = new nvrtcProgram();
        JNvrtc.nvrtcCreateProgram(program, "__global__ void twice(float* x) { *x *= 2; }", null, 0, null, null);
        JNvrtc.nvrtcCompileProgram(program, 0, null);
        String[] ptx = new String[1];
        JNvrtc.nvrtcGetPTX(program, ptx);
        System.out.println("compiled: " + ptx[0].contains(".entry"));
    }
}
